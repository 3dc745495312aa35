import { closeSync, fchmodSync, openSync, renameSync, rmdirSync } from 'node:fs';
import { inBackground } from '../../core/async/scope.js';
import { unlessAborted } from '../../core/async/timing.js';
import { osPath } from '../../core/disk/names.js';
import type { Session } from '../../sandbox/types.js';
import { EMPTY_TREE, type Entry, filterTree, type Tree } from '../../tree/tree.js';
import { makeFolder, updateTree, writeTree } from '../../tree/write.js';

/** Build tools go by a file's time, which the file system may have rounded. */
function hasOtherTime(was: Entry, is: Entry | undefined): boolean {
  if (was === is || was.type !== 'file' || is?.type !== 'file') return false;
  return was.mtime === undefined || is.mtime === undefined || Math.abs(was.mtime - is.mtime) > 0.001;
}

function move(entry: Entry, from: string | Buffer, to: string | Buffer): void {
  // Only a writable folder can be given another parent.
  if (entry.type !== 'dir' || entry.mode & 0o200) {
    renameSync(from, to);
    return;
  }
  const fd = openSync(from, 'r');
  try {
    fchmodSync(fd, 0o700);
    renameSync(from, to);
    fchmodSync(fd, entry.mode);
  } finally {
    closeSync(fd);
  }
}

/**
 * A folder for one run of the tests, which a container that is already waiting has mounted.
 * The files are written elsewhere and then moved in, so that the container cannot lead a write through a link.
 */
export class JobFolder {
  readonly path: string;
  readonly #session: Pick<Session, 'owner' | 'scratch'>;
  readonly #draft: string;
  readonly #discarded = new AbortController();
  readonly #written: Promise<void>;
  #tree: Tree;

  /** Starts to write `expected`, so that `fill` has only to write what differs. */
  constructor(session: Pick<Session, 'owner' | 'scratch'>, expected: Tree = EMPTY_TREE) {
    const { owner, scratch } = session;
    this.#session = session;
    this.#tree = expected;
    this.path = scratch.newFolder();
    this.#draft = scratch.newFolder();
    makeFolder(this.path, owner);
    this.#written = inBackground(writeTree(expected, this.#draft, { owner, signal: this.#discarded.signal }));
  }

  /** Leaves the folder as if `wanted` had been written into an empty one. */
  async fill(wanted: Tree, signal: AbortSignal | undefined): Promise<void> {
    await unlessAborted(this.#written, signal);
    const tree = filterTree(wanted, (_path, { type }) => type !== 'skipped');
    const usable = filterTree(this.#tree, (path, entry) => !hasOtherTime(entry, tree.get(path)));
    this.#tree = tree;
    await updateTree(this.#draft, usable, tree, { owner: this.#session.owner, signal });
    for (const [name, entry] of tree) {
      if (!name.includes('/')) move(entry, osPath(`${this.#draft}/${name}`), osPath(`${this.path}/${name}`));
    }
    rmdirSync(this.#draft);
  }

  discard(): void {
    const { scratch } = this.#session;
    this.#discarded.abort();
    for (const folder of [this.path, this.#draft]) scratch.discard(folder);
  }
}
