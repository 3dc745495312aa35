import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { nameFromBytes, osPath } from '../core/disk/names.js';
import { errnoOf } from '../core/errors.js';

export const MAX_DEPTH = 200;
/** Leaves room below PATH_MAX for the folder that a tree is copied into. */
const MAX_PATH_BYTES = 3000;

export function namesIn(folder: string): string[] {
  const names = readdirSync(osPath(folder));
  // Node turns bytes that are not UTF-8 into U+FFFD, and such a name opens nothing.
  if (!names.some((name) => name.includes('\ufffd'))) return names;
  return readdirSync(osPath(folder), 'buffer').map(nameFromBytes);
}

export function isTooDeep(path: string): boolean {
  if (path.length < MAX_DEPTH) return false;
  return path.split('/').length >= MAX_DEPTH || Buffer.byteLength(path) > MAX_PATH_BYTES;
}

export interface Visit {
  path: string;
  stats: Stats;
  /** For a folder: what is in it. Throws if it cannot be listed. */
  names(): string[];
  /** For a folder: walk into it next. Throws if it cannot be listed. */
  enter(): void;
}

/** Visits what is in a folder, in name order, without following links. What vanishes meanwhile is passed over. */
export function* walk(root: string): Generator<Visit> {
  const pending = namesIn(root).sort().reverse();
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const path = next;
    const stats = lstatIfThere(`${root}/${path}`);
    let listed: string[] | undefined;
    const names = (): string[] => (listed ??= namesIn(`${root}/${path}`).sort());
    const enter = (): void => {
      for (const name of names().toReversed()) pending.push(`${path}/${name}`);
    };
    if (stats) yield { path, stats, names, enter };
  }
}

export function lstatIfThere(path: string): Stats | undefined {
  try {
    return lstatSync(osPath(path), { throwIfNoEntry: false });
  } catch (error) {
    if (errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}
