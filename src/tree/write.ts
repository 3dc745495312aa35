import {
  chmodSync,
  closeSync,
  fchmodSync,
  fchownSync,
  futimesSync,
  lchownSync,
  linkSync,
  mkdirSync,
  openSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { TimeSlice } from '../core/async/timing.js';
import { isPlainPath, osPath } from '../core/disk/names.js';
import { brokenError, errnoOf, trustError } from '../core/errors.js';
import { printable } from '../core/text/format.js';
import { contentChunks } from './content.js';
import { removeTree } from './remove.js';
import { differingPaths, type Entry, type FileEntry, parentOf, type Tree, treeOf } from './tree.js';
import { lstatIfThere } from './walk.js';

export interface User {
  uid: number;
  gid: number;
}

export interface WriteOptions {
  /** Who gets the files, when that is not whoever runs us. Needs root. */
  owner?: User | undefined;
  signal?: AbortSignal | undefined;
}

/** The set-id bits are dropped from files: a stranger's program must never run as someone else. */
const FILE_MODE_BITS = 0o1777;
/** The most that a plain tar header can say. The kernel refuses a time that is far later. */
const LATEST_TIME = 8 ** 11 - 1;

/** How long a name may be is for the file system to say. */
function creating<T>(path: string, create: () => T): T {
  try {
    return create();
  } catch (error) {
    if (errnoOf(error) !== 'ENAMETOOLONG') throw error;
    const message = `cannot create ${printable(path.slice(0, 200))}: its name or target is too long for the file system`;
    throw brokenError('name_too_long', message, 'Shorten it, or use a runs folder with a shorter path.', error);
  }
}

/**
 * Creates entries below a root. Each must be new, and lie in a folder that this writer made or checked,
 * so no input can lead it through a link or out of the root.
 */
export class TreeWriter {
  readonly #root: string;
  readonly #owner: User | undefined;
  readonly #folders = new Map<string, number | undefined>([['', undefined]]);

  constructor(root: string, owner?: User) {
    this.#root = root;
    this.#owner = owner;
  }

  folder(path: string, mode: number): void {
    const place = this.#place(path);
    creating(path, () => mkdirSync(place, 0o700));
    this.#own(place);
    this.#folders.set(path, mode);
  }

  /** Takes on a folder that is already there. Its mode stays, unless one is given. */
  adopt(path: string, mode?: number): boolean {
    const place = this.#place(path);
    const stats = lstatIfThere(`${this.#root}/${path}`);
    if (!stats?.isDirectory()) return false;
    const readOnly = (stats.mode & 0o700) !== 0o700;
    if (readOnly) chmodSync(place, stats.mode | 0o700);
    this.#folders.set(path, mode ?? (readOnly ? stats.mode & 0o7777 : undefined));
    return true;
  }

  /** Whether it made or adopted a folder, and so may write into it. */
  holds(path: string): boolean {
    return this.#folders.has(path);
  }

  /** For a folder that has been removed. */
  forget(path: string): void {
    this.#folders.delete(path);
  }

  link(path: string, target: string): void {
    const place = this.#place(path);
    creating(path, () => symlinkSync(osPath(target), place));
    this.#own(place);
  }

  /** One more name for a file that this writer made. */
  hardLink(path: string, file: string): void {
    creating(path, () => linkSync(this.#place(file), this.#place(path)));
  }

  /** Returns a descriptor to write to, and then to hand to `closeFile`. */
  openFile(path: string): number {
    return creating(path, () => openSync(this.#place(path), 'wx', 0o600));
  }

  closeFile(fd: number, { mode, mtime }: Pick<FileEntry, 'mode' | 'mtime'>): void {
    try {
      if (this.#owner) fchownSync(fd, this.#owner.uid, this.#owner.gid);
      fchmodSync(fd, mode & FILE_MODE_BITS);
      const time = mtime && Math.min(Math.max(0, mtime), LATEST_TIME);
      if (time !== undefined) futimesSync(fd, time, time);
    } finally {
      closeSync(fd);
    }
  }

  add(path: string, entry: Entry): void {
    if (entry.type === 'dir') this.folder(path, entry.mode);
    if (entry.type === 'link') this.link(path, entry.target);
    if (entry.type !== 'file') return;
    const fd = this.openFile(path);
    try {
      for (const chunk of contentChunks(entry)) writeFileSync(fd, chunk);
    } finally {
      this.closeFile(fd, entry);
    }
  }

  /** Folders get their modes last, since a read-only one takes no files. */
  finish(): void {
    for (const [path, mode] of [...this.#folders].reverse()) {
      if (mode !== undefined) chmodSync(osPath(`${this.#root}/${path}`), mode);
    }
  }

  #own(place: string | Buffer): void {
    if (this.#owner) lchownSync(place, this.#owner.uid, this.#owner.gid);
  }

  #place(path: string): string | Buffer {
    if (isPlainPath(path) && this.#folders.has(parentOf(path))) return osPath(`${this.#root}/${path}`);
    throw trustError('unsafe_path', `the path ${path} leads out of its tree`, 'Do not trust where it came from.');
  }
}

/** Makes a folder if it is missing, and gives it to `owner`. */
export function makeFolder(path: string, owner?: User): void {
  mkdirSync(path, { recursive: true });
  if (owner) lchownSync(path, owner.uid, owner.gid);
}

/** Writes a tree into a new or empty folder. Skipped entries are left out. */
export async function writeTree(tree: Tree, root: string, { owner, signal }: WriteOptions = {}): Promise<void> {
  makeFolder(root, owner);
  const writer = new TreeWriter(root, owner);
  const slice = new TimeSlice(signal);
  for (const [path, entry] of tree) {
    writer.add(path, entry);
    if (slice.expired) await slice.yield();
  }
  writer.finish();
}

/** Turns a folder that holds `before` into `after`, touching only what differs. A replaced file keeps its owner. */
export async function updateTree(root: string, before: Tree, after: Tree, options: WriteOptions = {}): Promise<void> {
  const changed = new Set(differingPaths(before, after));
  const writer = new TreeWriter(root, options.owner);
  const slice = new TimeSlice(options.signal);
  const gone = new Set<string>();
  // Any entry will do here: the tree only serves to list each changed path after its folders.
  for (const path of treeOf([...changed].map((one) => [one, { type: 'dir', mode: 0 }])).keys()) {
    if (slice.expired) await slice.yield();
    const entry = after.get(path);
    if (entry?.type !== 'dir') gone.add(path);
    if (gone.has(parentOf(path)) || entry?.type === 'skipped') continue;
    if (entry?.type === 'dir' && writer.adopt(path, changed.has(path) ? entry.mode : undefined)) continue;
    const old = lstatIfThere(`${root}/${path}`);
    if (old) await removeTree(`${root}/${path}`);
    if (entry) writer.add(path, entry);
    if (entry && old && options.owner) lchownSync(osPath(`${root}/${path}`), old.uid, old.gid);
  }
  writer.finish();
}
