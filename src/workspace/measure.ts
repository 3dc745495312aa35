import { Pace } from '../core/pace.js';
import { isTooDeep, walk } from './walk.js';

/** The disk space that a folder takes, while someone may be writing to it. Counting stops past `enough`. */
export async function diskUse(root: string, enough: number, hidden: readonly string[] = []): Promise<number> {
  const pace = new Pace();
  let total = 0;
  for (const { path, stats, enter } of walk(root)) {
    if (hidden.includes(path)) continue;
    total += stats.blocks * 512;
    if (total > enough) break;
    try {
      if (stats.isDirectory() && !isTooDeep(path)) enter();
    } catch {
      // It has gone, or is closed to us.
    }
    if (pace.due) await pace.rest();
  }
  return total;
}
