import { randomUUID } from 'node:crypto';
import { chmodSync, readdirSync, renameSync, rmdirSync, unlinkSync } from 'node:fs';
import { TimeSlice } from '../core/async/timing.js';
import { nameFromBytes, osPath } from '../core/disk/names.js';
import { errnoOf } from '../core/errors.js';
import { lstatIfThere } from './walk.js';

/** A folder this far below the root is moved up before it is emptied, so that no path outgrows PATH_MAX. */
const HOIST_AT_LENGTH = 512;

/** One that someone else has just removed is no error. */
function unlink(path: string): void {
  try {
    unlinkSync(osPath(path));
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
}

/** Removes a file or a folder, however deep or read-only, without following links. */
export async function removeTree(root: string): Promise<void> {
  const stats = lstatIfThere(root);
  if (!stats?.isDirectory()) return stats && unlink(root);
  const slice = new TimeSlice();
  const folders = [root];
  chmodSync(osPath(root), 0o700);
  for (const folder of folders) {
    for (const entry of readdirSync(osPath(folder), { withFileTypes: true, encoding: 'buffer' })) {
      if (slice.expired) await slice.yield();
      const path = `${folder}/${nameFromBytes(entry.name)}`;
      if (!entry.isDirectory()) {
        unlink(path);
        continue;
      }
      chmodSync(osPath(path), 0o700);
      const home = path.length - root.length > HOIST_AT_LENGTH ? `${root}/${randomUUID()}` : path;
      if (home !== path) renameSync(osPath(path), osPath(home));
      folders.push(home);
    }
  }
  for (const folder of folders.reverse()) rmdirSync(osPath(folder));
}
