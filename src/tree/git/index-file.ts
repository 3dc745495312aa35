import { MIB } from '../../core/text/units.js';
import { readContent } from '../content.js';
import type { Entry, FileEntry, Tree } from '../tree.js';

const INDEX_HEADER = 12;
const STAT_BYTES = 40;
const MODE_AT = 24;

export function isGitIndex(path: string, entry: Entry | undefined): entry is FileEntry {
  return entry?.type === 'file' && entry.size < 256 * MIB && /(^|\/)\.git\/(modules\/.+\/)?index$/s.test(path);
}

export function gitIndexesIn(tree: Tree): FileEntry[] {
  const indexes: FileEntry[] = [];
  for (const [path, entry] of tree) if (path.endsWith('index') && isGitIndex(path, entry)) indexes.push(entry);
  return indexes;
}

/** What an index stages: each entry's mode, object, flags and path. Undefined if it cannot be read with that id length. */
function stagedIn(index: Buffer, idLength: number): string | undefined {
  if (index.length < INDEX_HEADER || index.toString('latin1', 0, 4) !== 'DIRC') return undefined;
  const compressed = index.readUInt32BE(4) >= 4;
  let staged = '';
  for (let left = index.readUInt32BE(8), at = INDEX_HEADER; left > 0; left--) {
    const flagsAt = at + STAT_BYTES + idLength;
    const nameAt = flagsAt + ((index[flagsAt] ?? 0) & 0x40 ? 4 : 2);
    // In version 4 a name starts with a number, which may be 0.
    const end = index.indexOf(0, nameAt + Number(compressed));
    if (end < 0 || (index[at + MODE_AT] ?? 0) + (index[at + MODE_AT + 1] ?? 0) !== 0) return undefined;
    staged += index.toString('hex', at + MODE_AT, at + MODE_AT + 4) + index.toString('hex', at + STAT_BYTES, end + 1);
    at = compressed ? end + 1 : at + ((end - at + 8) & ~7);
  }
  return staged;
}

/** `git status` rewrites the times and inodes that the index caches. `git add` changes what it stages. */
export function stagesTheSame(sealed: FileEntry, found: FileEntry): boolean {
  const [before, after] = [readContent(sealed), readContent(found)];
  const lengthFits = (idLength: number): boolean => stagedIn(before, idLength) !== undefined;
  const idLength = [20, 32].find(lengthFits);
  return idLength !== undefined && stagedIn(before, idLength) === stagedIn(after, idLength);
}
