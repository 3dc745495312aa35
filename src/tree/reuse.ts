import { closeSync, renameSync, type Stats } from 'node:fs';
import { osPath } from '../core/names.js';
import { Pace } from '../core/pace.js';
import { MIB } from '../core/units.js';
import { openPlain, readChunks, readContent } from './content.js';
import { removeTree } from './remove.js';
import { type Entry, type FileEntry, filterTree, parentOf, type Tree } from './tree.js';
import { walk } from './walk.js';
import { updateTree, type WriteOptions, writeTree } from './write.js';

// Checking a small file costs a fraction of writing it, syncing it and removing it, so a used copy is worth keeping.

/** Setting a time loses its last digits. */
function sameTime(a: number | undefined, b: number | undefined): boolean {
  return a !== undefined && b !== undefined && Math.abs(a - b) < 1e-5;
}

function hasContent(file: string, entry: FileEntry): boolean {
  const fd = openPlain(file);
  try {
    const [bytes = Buffer.alloc(0)] = readChunks(fd, file, 0, entry.size);
    return bytes.equals(readContent(entry));
  } finally {
    closeSync(fd);
  }
}

function isCopyOf(file: string, stats: Stats, entry: Entry): boolean {
  const hasMode = (mode: number, toRead: number): boolean =>
    (stats.mode & 0o7777) === mode && (mode & toRead) === toRead;
  if (entry.type === 'dir') return stats.isDirectory() && hasMode(entry.mode, 0o700);
  if (entry.type !== 'file' || !stats.isFile() || stats.nlink > 1 || entry.size > MIB) return false;
  const alike = hasMode(entry.mode, 0o400) && stats.size === entry.size;
  return alike && sameTime(stats.mtimeMs / 1000, entry.mtime) && hasContent(file, entry);
}

/** Removes from a folder all that is not, to the byte, as in `expected`. Returns what is left. */
export async function takeStock(root: string, expected: Tree, { owner, signal }: WriteOptions = {}): Promise<Tree> {
  const uid = owner?.uid ?? process.getuid?.();
  const stock = new Map<string, Entry>();
  const pace = new Pace(signal);
  for (const { path, stats, enter } of walk(root)) {
    const entry = expected.get(path);
    if (entry && stats.uid === uid && isCopyOf(`${root}/${path}`, stats, entry)) {
      stock.set(path, entry);
      if (entry.type === 'dir') enter();
    } else await removeTree(`${root}/${path}`);
    if (pace.due) await pace.rest();
  }
  return stock;
}

/** Leaves a folder that holds `stock` as `writeTree` would leave an empty one. */
export function restock(root: string, stock: Tree, tree: Tree, options: WriteOptions = {}): Promise<void> {
  if (stock.size === 0) return writeTree(tree, root, options);
  const [before, after] = [new Map(stock), new Map(tree)];
  for (const [path, entry] of tree) {
    const held = stock.get(path);
    if (entry.type === 'skipped') after.delete(path);
    else if (entry.type === 'file' && held?.type === 'file' && !sameTime(held.mtime, entry.mtime)) before.delete(path);
  }
  return updateTree(root, before, after, options);
}

/**
 * Moves to a new folder those parts of `wanted` that nothing has touched since a time of the file system's clock.
 * That time moves with any change, also to what `takeStock` cannot see, such as an extended attribute.
 */
export async function salvage(
  from: string,
  to: string,
  wanted: Tree,
  sinceMs: number,
  options: WriteOptions = {},
): Promise<void> {
  const untouched: string[] = [];
  const spoilt = new Set(['']);
  const pace = new Pace(options.signal);
  for (const { path, stats, enter } of walk(from)) {
    const type = wanted.get(path)?.type;
    const fits = type === (stats.isDirectory() ? 'dir' : 'file');
    if (fits && type === 'dir') enter();
    if (fits && stats.ctimeMs < sinceMs) untouched.push(path);
    else for (let at = path; !spoilt.has(at); at = parentOf(at)) spoilt.add(at);
    if (pace.due) await pace.rest();
  }
  await writeTree(
    filterTree(wanted, (path, { type }) => type === 'dir' && spoilt.has(path)),
    to,
    options,
  );
  for (const path of untouched) {
    if (!spoilt.has(path) && spoilt.has(parentOf(path))) renameSync(osPath(`${from}/${path}`), osPath(`${to}/${path}`));
  }
}
