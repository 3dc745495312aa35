import { accessSync, constants } from 'node:fs';
import { osPath } from '../core/names.js';
import { TimeSlice } from '../core/timing.js';
import { isTooDeep, walk } from './walk.js';

/** Passes over a folder that has gone, or is closed to us. */
function ifOpen(folder: string, enter: () => void = () => {}): boolean {
  try {
    accessSync(osPath(folder), constants.R_OK | constants.X_OK);
    enter();
    return true;
  } catch {
    return false;
  }
}

/** The disk space that a folder takes, while someone may be writing to it. Counting stops past `enough`. */
export async function diskUse(root: string, enough: number, hidden: readonly string[] = []): Promise<number> {
  const slice = new TimeSlice();
  let total = 0;
  for (const { path, stats, enter } of ifOpen(root) ? walk(root) : []) {
    if (hidden.includes(path)) continue;
    total += stats.blocks * 512;
    if (total > enough) break;
    if (stats.isDirectory() && !isTooDeep(path)) ifOpen(`${root}/${path}`, enter);
    if (slice.expired) await slice.yield();
  }
  return total;
}
