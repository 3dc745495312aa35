// Reads what the tests left in their scratch copy. The subject's code wrote there, so nothing in it is trusted.
import { closeSync, readFileSync } from 'node:fs';
import { sha256 } from '../../core/digest.js';
import { isPlainPath } from '../../core/disk/names.js';
import { errnoOf } from '../../core/errors.js';
import { MIB } from '../../core/text/units.js';
import { openPlain } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import { lstatIfThere } from '../../tree/walk.js';

export const LARGEST_FILE: number = 64 * MIB;

/** Follows no link, in the file or in a folder above it, and opens no special file. */
export function readUntrusted(root: string, path: string): Buffer | 'absent' | 'unfit' {
  try {
    if (!isPlainPath(path)) return 'unfit';
    for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) {
      if (!lstatIfThere(`${root}/${folder}`)?.isDirectory()) return 'absent';
    }
    const stats = lstatIfThere(`${root}/${path}`);
    if (!stats) return 'absent';
    if (!stats.isFile() || stats.size > LARGEST_FILE) return 'unfit';
    const fd = openPlain(`${root}/${path}`);
    try {
      return readFileSync(fd);
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    if (['EACCES', 'ELOOP', 'ENAMETOOLONG'].includes(errnoOf(error) ?? '')) return 'unfit';
    throw error;
  }
}

export function readIfFit(root: string, path: string): Buffer | undefined {
  const found = readUntrusted(root, path);
  return typeof found === 'string' ? undefined : found;
}

/** Those of the paths that no longer hold what the tree put there. */
export function rewrittenIn(root: string, tree: Tree, paths: string[]): string[] {
  return paths.filter((path) => {
    const entry = tree.get(path);
    if (entry?.type !== 'file' || entry.size > LARGEST_FILE) return false;
    const found = readUntrusted(root, path);
    return typeof found === 'string' || sha256(found) !== entry.digest;
  });
}
