import { lchownSync, renameSync, rmdirSync, rmSync, type Stats, unlinkSync } from 'node:fs';
import { TimeSlice } from '../core/async/timing.js';
import { osPath } from '../core/disk/names.js';
import { errnoOf } from '../core/errors.js';
import { scanEntry } from './scan.js';
import { differingPaths, type Entry, parentOf, sameEntry, type Tree, treeOf } from './tree.js';
import { lstatIfThere } from './walk.js';
import { TreeWriter, type User } from './write.js';

export interface MergeOptions {
  /** The name under which a file is written, beside its place, before it takes that place. */
  draftName: string;
  /** Who gets the new files. A replaced file keeps its owner. */
  owner?: User | undefined;
}

function unchangedSince(before: Stats | undefined, now: Stats | undefined): boolean {
  return (['ino', 'size', 'mtimeMs', 'ctimeMs'] as const).every((key) => before?.[key] === now?.[key]);
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(osPath(folder));
    return true;
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST', 'EBUSY'].includes(errnoOf(error) ?? '')) return false;
    throw error;
  }
}

class Merge {
  readonly conflicts = new Set<string>();
  readonly #root: string;
  readonly #base: Tree;
  readonly #wanted: Tree;
  readonly #options: MergeOptions;
  readonly #writer: TreeWriter;

  constructor(root: string, base: Tree, wanted: Tree, options: MergeOptions) {
    this.#root = root;
    this.#base = base;
    this.#wanted = wanted;
    this.#options = options;
    this.#writer = new TreeWriter(root, options.owner);
  }

  /** A folder is made or opened before what it holds, and removed after. */
  async run(): Promise<void> {
    const changed = new Set(differingPaths(this.#base, this.#wanted));
    const paths = [...treeOf([...changed].map((path) => [path, { type: 'dir', mode: 0 }])).keys()];
    const slice = new TimeSlice();
    this.#removeDraft('');
    for (const path of paths) {
      if (this.#writer.holds(parentOf(path))) await this.#openFolder(path, changed.has(path));
      if (slice.expired) await slice.yield();
    }
    for (const path of paths.toReversed()) {
      const entry = this.#wanted.get(path);
      if (!changed.has(path) || entry?.type === 'dir' || entry?.type === 'skipped') continue;
      // Its folder is gone or is a link, which is as good as deleted.
      if (this.#writer.holds(parentOf(path))) await this.#replace(path, entry);
      else if (entry) this.conflicts.add(path);
      if (slice.expired) await slice.yield();
    }
    this.#writer.finish();
  }

  async #openFolder(path: string, changed: boolean): Promise<void> {
    const [base, wanted] = [this.#base.get(path), this.#wanted.get(path)];
    if (base?.type !== 'dir' && wanted?.type !== 'dir') return;
    const stats = lstatIfThere(`${this.#root}/${path}`);
    if (stats?.isDirectory()) {
      // An earlier try may have been killed while it had the folder open for writing.
      const asFound = base?.type !== 'dir' || [base.mode, base.mode | 0o700].includes(stats.mode & 0o7777);
      this.#writer.adopt(path, asFound && wanted?.type === 'dir' ? wanted.mode : undefined);
      this.#removeDraft(path);
    } else if (changed && wanted?.type === 'dir' && base?.type !== 'dir') {
      if (await this.#replace(path, undefined)) this.#writer.folder(path, wanted.mode);
    }
  }

  /** Puts a file or a link in a path's place, or with no entry, clears it. False on a conflict. */
  async #replace(path: string, entry: Entry | undefined): Promise<boolean> {
    const place = `${this.#root}/${path}`;
    const base = this.#base.get(path);
    const seen = lstatIfThere(place);
    const found = seen && (await scanEntry(this.#root, path, seen));
    if (sameEntry(found, entry)) return true;
    const untouched = base?.type === 'dir' ? !found || found.type === 'dir' : sameEntry(found, base);
    const draft = this.#draftIn(parentOf(path));
    if (untouched && entry) this.#writeDraft(draft, entry, seen);
    // The draft took time to write, so look once more.
    const free = untouched && (seen?.isDirectory() ? removeIfEmpty(place) : unchangedSince(seen, lstatIfThere(place)));
    if (!free) {
      this.#removeDraft(parentOf(path));
      this.conflicts.add(path);
      return false;
    }
    this.#writer.forget(path);
    if (entry) renameSync(osPath(`${this.#root}/${draft}`), osPath(place));
    else if (!seen?.isDirectory()) unlinkSync(osPath(place));
    return true;
  }

  #writeDraft(draft: string, entry: Entry, replaced: Stats | undefined): void {
    this.#writer.add(draft, entry);
    if (replaced && this.#options.owner) lchownSync(osPath(`${this.#root}/${draft}`), replaced.uid, replaced.gid);
  }

  #draftIn(folder: string): string {
    return folder === '' ? this.#options.draftName : `${folder}/${this.#options.draftName}`;
  }

  #removeDraft(folder: string): void {
    rmSync(osPath(`${this.#root}/${this.#draftIn(folder)}`), { force: true });
  }
}

/**
 * Makes the changes from `base` to `wanted` in a folder that somebody else may have changed too. A path that is no longer
 * as in `base` is left alone, and returned as a conflict. Each file is replaced in one step, so a kill leaves it old or
 * new, and the same call then finishes the work.
 */
export async function mergeTree(root: string, base: Tree, wanted: Tree, options: MergeOptions): Promise<string[]> {
  const merge = new Merge(root, base, wanted, options);
  await merge.run();
  return [...merge.conflicts].sort();
}
