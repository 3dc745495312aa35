import type { Stats } from 'node:fs';
import { errnoOf, usageError } from '../core/errors.js';
import { formatSize, GIB, MIB } from '../core/text/units.js';
import { MAX_FILE_SIZE, scanTree } from './scan.js';
import type { SkipReason, Tree } from './tree.js';
import { isTooDeep, MAX_DEPTH, walk } from './walk.js';

const LIMITS = { entries: 500_000, bytes: 8 * GIB };
/** Past this much we count the rest before reading on, so that a refusal is quick and a small folder is walked once. */
const COUNT_FIRST = { entries: 20_000, bytes: 128 * MIB };

export const SKIP_REASONS: Record<SkipReason, string> = {
  special: 'is not a regular file, a folder or a link',
  oversized: `is larger than ${formatSize(MAX_FILE_SIZE)}`,
  sparse: 'is a large file made of holes',
  'too-deep': `lies more than ${MAX_DEPTH} folders deep, or has too long a path`,
  unreadable: 'cannot be read',
};

export interface IntakeOptions {
  leaveOut: readonly string[];
  /** Whether to refuse a folder of which some part cannot be copied. */
  whole: boolean;
  signal?: AbortSignal | undefined;
}

function refusal(message: string): Error {
  return usageError('bad_fixture', message, 'Mend or remove that, or use a folder with only what the task needs.');
}

function tally(limits: typeof LIMITS): (stats: Stats) => boolean {
  let [entries, bytes] = [0, 0];
  return (stats) => {
    if (stats.size <= MAX_FILE_SIZE) bytes += stats.size;
    return ++entries > limits.entries || bytes > limits.bytes;
  };
}

function refuseIfTooBig(root: string, leaveOut: readonly string[]): void {
  const exceeded = tally(LIMITS);
  for (const { path, stats, enter } of walk(root)) {
    if (leaveOut.includes(path)) continue;
    if (exceeded(stats))
      throw refusal(`${root} holds more than ${LIMITS.entries} files or ${formatSize(LIMITS.bytes)}`);
    try {
      if (stats.isDirectory() && !isTooDeep(path)) enter();
    } catch {
      // The scan reports a folder that cannot be read.
    }
  }
}

/** Reads a folder of the user's, within the limits on size, count and depth. */
export async function readInputFolder(root: string, { leaveOut, whole, signal }: IntakeOptions): Promise<Tree> {
  let isLarge: ((stats: Stats) => boolean) | undefined = tally(COUNT_FIRST);
  const exclude = (path: string, stats: Stats): boolean => {
    if (leaveOut.includes(path)) return true;
    if (whole && stats.isFile() && stats.size > MAX_FILE_SIZE)
      throw refusal(`${root}/${path} ${SKIP_REASONS.oversized}`);
    if (isLarge?.(stats)) {
      isLarge = undefined;
      refuseIfTooBig(root, leaveOut);
    }
    return false;
  };
  const tree = await scanTree(root, { exclude, readAll: whole, signal }).catch((error) => {
    throw errnoOf(error) === 'EACCES' ? refusal(`${root} ${SKIP_REASONS.unreadable}`) : error;
  });
  for (const [path, entry] of whole ? tree : []) {
    if (entry.type === 'skipped') throw refusal(`${root}/${path} ${SKIP_REASONS[entry.why]}`);
  }
  return tree;
}
