import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../core/disk/files.js';
import { usageError } from '../../core/errors.js';
import { prepareStore, type StorePaths } from './paths.js';

// A run or a suite has no record until its image is built. Meanwhile one file holds the time at which it was asked
// for, so that `last` is not taken for the one before it.

function fileIn({ state }: StorePaths): string {
  return join(state, 'unstarted');
}

/** When the latest run or suite that has no record was asked for. */
export function unstartedSince(store: StorePaths): string | undefined {
  return existsSync(fileIn(store)) ? readFileSync(fileIn(store), 'utf8') : undefined;
}

export function neverStarted(earlierSuite: string | undefined): Error {
  const message = 'the last run or suite never started: it ended before its image was ready, or is still building it';
  const hint = `Give its command again.${earlierSuite ? ` The suite before it is ${earlierSuite}.` : ''}`;
  return usageError('never_started', message, hint);
}

/** Stands for a run or a suite until it has a record. */
export class Unstarted {
  readonly since: string = new Date().toISOString();
  readonly #store: StorePaths;
  readonly #earlier: string | undefined;

  /** It makes no store, since the command may yet be refused. One that does not exist holds nothing earlier. */
  constructor(store: StorePaths) {
    this.#store = store;
    this.#earlier = unstartedSince(store);
    if (existsSync(store.state)) this.accept();
  }

  /** For a command that has passed its checks. */
  accept(): void {
    prepareStore(this.#store);
    writeAtomic(fileIn(this.#store), this.since);
  }

  /** For a command that was refused: `last` means what it did before. */
  withdraw(): void {
    if (this.#earlier === undefined) this.end();
    else writeAtomic(fileIn(this.#store), this.#earlier);
  }

  /** For when the record exists. A later command may have taken the file over. */
  end(): void {
    if (unstartedSince(this.#store) === this.since) rmSync(fileIn(this.#store), { force: true });
  }
}
