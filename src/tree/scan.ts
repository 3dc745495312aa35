import { createHash } from 'node:crypto';
import { accessSync, chmodSync, closeSync, constants, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { TimeSlice } from '../core/async/timing.js';
import { sha256 } from '../core/digest.js';
import { nameFromBytes, osPath } from '../core/disk/names.js';
import { errnoOf } from '../core/errors.js';
import { GIB, KIB, MIB } from '../core/text/units.js';
import { openPlain, readChunks, readInto } from './content.js';
import type { Entry, FileEntry, SkipReason, Tree } from './tree.js';
import { isTooDeep, type Visit, walk } from './walk.js';

export const MAX_FILE_SIZE: number = GIB;
/** Small files stay in memory up to this total, which saves reading them again for each copy. */
const MEMORY_BUDGET = 24 * MIB;
const SMALL_FILE = 64 * KIB;
const USER = process.getuid?.();
/** Only Linux has it, and only a file's owner and root may use it. */
const NO_ACCESS_TIME = constants.O_NOATIME ?? 0;

export interface ScanOptions {
  /** Leaves out a path, and all below it. May throw to end the scan. */
  exclude?: (path: string, stats: Stats) => boolean;
  /** For folders that are ours: gives the owner access where the mode denies it, and reports the old mode. */
  onLocked?: (path: string, mode: number) => void;
  /** Reads every file, whatever its size. */
  readAll?: boolean;
  /** For comparing with an earlier scan: what that one read or skipped, this one reads or skips too. */
  earlier?: Tree;
  signal?: AbortSignal | undefined;
}

function tooBig({ size, blocks }: Stats): SkipReason | undefined {
  if (size > MAX_FILE_SIZE) return 'oversized';
  // Holes cost the subject nothing to make, and us a second a gigabyte to read.
  return size > 64 * MIB && blocks * 512 < size / 64 ? 'sparse' : undefined;
}

class Scanner {
  readonly #root: string;
  readonly #options: ScanOptions;
  readonly #slice: TimeSlice;
  #memoryLeft = MEMORY_BUDGET;

  constructor(root: string, options: ScanOptions) {
    this.#root = root;
    this.#options = options;
    this.#slice = new TimeSlice(options.signal);
  }

  async scan(): Promise<Tree> {
    const tree = new Map<string, Entry>();
    if (this.#options.onLocked) this.#unlock('.', lstatSync(this.#root));
    for (const visit of walk(this.#root)) {
      if (this.#options.exclude?.(visit.path, visit.stats)) continue;
      try {
        const entry = this.describe(visit);
        tree.set(visit.path, entry instanceof Promise ? await entry : entry);
      } catch (error) {
        if (errnoOf(error) !== 'EACCES') throw error;
        tree.set(visit.path, skipped('unreadable', visit.stats));
      }
      if (this.#slice.expired) await this.#slice.yield();
    }
    return tree;
  }

  describe({ path, stats, enter }: Visit): Entry | Promise<Entry> {
    const file = `${this.#root}/${path}`;
    if (stats.isSymbolicLink()) return { type: 'link', target: nameFromBytes(readlinkSync(osPath(file), 'buffer')) };
    if (!stats.isFile() && !stats.isDirectory()) return skipped('special', stats);
    const mode = this.#unlock(path, stats);
    const earlier = this.#options.earlier?.get(path);
    if (earlier?.type === 'skipped') return skipped(earlier.why, stats);
    if (stats.isDirectory()) {
      if (earlier?.type !== 'dir' && isTooDeep(path)) return skipped('too-deep', stats);
      if (!(mode & 0o001)) accessSync(osPath(file), constants.X_OK);
      enter();
      return { type: 'dir', mode };
    }
    const wanted = this.#options.readAll || (earlier?.type === 'file' && earlier.size === stats.size);
    const why = wanted ? undefined : tooBig(stats);
    if (why) return skipped(why, stats);
    return stats.size <= SMALL_FILE ? this.#readSmall(file, stats) : this.#readLarge(file, stats);
  }

  #unlock(path: string, stats: Stats): number {
    const mode = stats.mode & 0o7777;
    const needed = stats.isDirectory() ? 0o500 : 0o400;
    if ((mode & needed) === needed || !this.#options.onLocked) return mode;
    chmodSync(osPath(join(this.#root, path)), mode | needed);
    stats.mode |= needed;
    this.#options.onLocked(path, mode);
    return mode | needed;
  }

  #open(file: string, { uid }: Stats): number {
    // A new access time would have to be written to the disk when the next container ends.
    return openPlain(file, this.#options.onLocked && (USER === 0 || USER === uid) ? NO_ACCESS_TIME : 0);
  }

  #readSmall(file: string, stats: Stats): FileEntry {
    const fd = this.#open(file, stats);
    try {
      const bytes = readInto(Buffer.allocUnsafe(stats.size), fd, file, 0);
      this.#memoryLeft -= stats.size;
      return fileWith(stats, sha256(bytes), this.#memoryLeft >= 0 ? bytes : { file, offset: 0 });
    } finally {
      closeSync(fd);
    }
  }

  async #readLarge(file: string, stats: Stats): Promise<FileEntry> {
    const hash = createHash('sha256');
    const fd = this.#open(file, stats);
    try {
      for (const chunk of readChunks(fd, file, 0, stats.size)) {
        hash.update(chunk);
        if (this.#slice.expired) await this.#slice.yield();
      }
    } finally {
      closeSync(fd);
    }
    return fileWith(stats, hash.digest('hex'), { file, offset: 0 });
  }
}

function fileWith({ mode, size, mtimeMs }: Stats, digest: string, content: FileEntry['content']): FileEntry {
  return { type: 'file', mode: mode & 0o7777, size, digest, mtime: mtimeMs / 1000, content };
}

function skipped(why: SkipReason, stats: Stats): Entry {
  return { type: 'skipped', why, mode: stats.mode & 0o7777, size: stats.isFile() ? stats.size : 0 };
}

/** Reads a folder into a tree. It follows no link and opens no special file. */
export function scanTree(root: string, options: ScanOptions = {}): Promise<Tree> {
  return new Scanner(root, options).scan();
}

/** One path of a folder, as a scan would have it. What may not be read is `skipped`. */
export async function scanEntry(root: string, path: string, stats: Stats, options: ScanOptions = {}): Promise<Entry> {
  try {
    return await new Scanner(root, options).describe({ path, stats, names: () => [], enter: () => {} });
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error;
    return skipped('unreadable', stats);
  }
}
