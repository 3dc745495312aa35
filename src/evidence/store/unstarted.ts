import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { usageError } from '../../core/errors.js';
import { writeAtomic } from '../../core/files.js';
import type { StorePaths } from './paths.js';

// A suite has no record until its image is built. Meanwhile one file holds the time at which it was asked for, so
// that `last` does not pass for the suite before it.

function fileIn({ state }: StorePaths): string {
  return join(state, 'unstarted');
}

/** When the latest suite that has no record was asked for. */
export function unstartedSince(store: StorePaths): string | undefined {
  return existsSync(fileIn(store)) ? readFileSync(fileIn(store), 'utf8') : undefined;
}

/** Sets that time, or clears it. It makes no store: one that does not exist holds no earlier suite. */
export function markUnstarted(store: StorePaths, since: string | undefined): void {
  if (since === undefined) rmSync(fileIn(store), { force: true });
  else if (existsSync(store.state)) writeAtomic(fileIn(store), since);
}

export function neverStarted(earlier: string | undefined): Error {
  const message = 'the last suite never started: it ended before its first trial, or is still building its image';
  const hint = `Give its command again.${earlier ? ` The suite before it is ${earlier}.` : ''}`;
  return usageError('never_started', message, hint);
}
