import { accessSync, constants, type Stats } from 'node:fs';
import { TimeSlice } from '../core/async/timing.js';
import { osPath } from '../core/disk/names.js';
import { isTooDeep, lstatIfThere, walk } from './walk.js';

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

function* statsIn(root: string, hidden: readonly string[] = []): Generator<Stats> {
  for (const { path, stats, enter } of ifOpen(root) ? walk(root) : []) {
    if (hidden.includes(path)) continue;
    yield stats;
    if (stats.isDirectory() && !isTooDeep(path)) ifOpen(`${root}/${path}`, enter);
  }
}

/** The disk space that a folder takes, while someone may be writing to it. Counting stops past `enough`. */
export async function diskUse(root: string, enough: number, hidden: readonly string[] = []): Promise<number> {
  const slice = new TimeSlice();
  let total = 0;
  for (const { blocks } of statsIn(root, hidden)) {
    total += blocks * 512;
    if (total > enough) break;
    if (slice.expired) await slice.yield();
  }
  return total;
}

function* statsWithin(paths: readonly string[]): Generator<Stats> {
  for (const path of paths) {
    const stats = lstatIfThere(path);
    if (stats) yield stats;
    if (stats?.isDirectory()) yield* statsIn(path);
  }
}

/** The disk space that removing these paths gives back. A file with several links counts once, if all of them go. */
export async function freedByRemoving(paths: readonly string[], signal?: AbortSignal): Promise<number> {
  const slice = new TimeSlice(signal);
  const linksSeen = new Map<string, number>();
  let blocks = 0;
  for (const stats of statsWithin(paths)) {
    const inode = stats.nlink > 1 && !stats.isDirectory() && `${stats.dev} ${stats.ino}`;
    if (inode) linksSeen.set(inode, (linksSeen.get(inode) ?? 0) + 1);
    if (!inode || linksSeen.get(inode) === stats.nlink) blocks += stats.blocks;
    if (slice.expired) await slice.yield();
  }
  return blocks * 512;
}
