import { randomUUID } from 'node:crypto';
import { chmodSync, renameSync, rmdirSync, unlinkSync } from 'node:fs';
import { errnoOf } from '../core/errors.js';
import { osPath } from '../core/names.js';
import { TimeSlice } from '../core/timing.js';
import { lstatIfThere, namesIn } from './walk.js';

/** A folder this far below the root is moved up before it is emptied, so that no path outgrows PATH_MAX. */
const HOIST_AT_LENGTH = 512;

/** Trying is cheaper than asking what a path is. */
function unlinkUnlessFolder(path: string): boolean {
  try {
    unlinkSync(osPath(path));
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return true;
    if (lstatIfThere(path)?.isDirectory()) return false;
    throw error;
  }
  return true;
}

/** Removes a file or a folder, however deep or read-only, without following links. */
export async function removeTree(root: string): Promise<void> {
  if (!lstatIfThere(root) || unlinkUnlessFolder(root)) return;
  const slice = new TimeSlice();
  const folders = [root];
  chmodSync(osPath(root), 0o700);
  for (const folder of folders) {
    for (const name of namesIn(folder)) {
      if (slice.expired) await slice.yield();
      const path = `${folder}/${name}`;
      if (unlinkUnlessFolder(path)) continue;
      chmodSync(osPath(path), 0o700);
      const home = path.length - root.length > HOIST_AT_LENGTH ? `${root}/${randomUUID()}` : path;
      if (home !== path) renameSync(osPath(path), osPath(home));
      folders.push(home);
    }
  }
  for (const folder of folders.reverse()) rmdirSync(osPath(folder));
}
