import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf, usageError } from '../../core/errors.js';
import { currentOwner, type OwnerState, ownerState } from '../../core/host/owner.js';

// A launcher at work on a folder has a numbered link in its `live/`, and the highest number holds the lock.
// Making a link is atomic, so of two launchers that find the holder dead only one gets the next number.

export const LIVE = 'live';
const NOBODY = 'nobody';

export interface Holder {
  owner: string;
  state: OwnerState;
  generation: number;
}

export function holderOf(folder: string): Holder | undefined {
  try {
    const numbers = readdirSync(join(folder, LIVE)).filter((name) => /^\d+$/.test(name));
    const generation = Math.max(...numbers.map(Number));
    const owner = readlinkSync(join(folder, LIVE, String(generation)));
    return { owner, state: ownerState(owner), generation };
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EINVAL'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Whether the lock is that of a launcher on another machine, of which we cannot tell if it still runs. */
export function isHeldElsewhere(folder: string): boolean {
  const holder = holderOf(folder);
  return holder?.state === 'elsewhere' && holder.owner !== NOBODY;
}

export function inUse(folder: string): Error {
  return usageError('run_is_live', `another dogfood is at work on ${folder}`, 'Wait for it to end, or stop it first.');
}

/** Returns the earlier holder, if one died with the lock. */
export function lock(folder: string): Holder | undefined {
  const holder = holderOf(folder);
  if (holder?.state === 'alive') throw inUse(folder);
  mkdirSync(join(folder, LIVE), { recursive: true });
  try {
    symlinkSync(currentOwner(), join(folder, LIVE, String((holder?.generation ?? 0) + 1)));
  } catch (error) {
    throw errnoOf(error) === 'EEXIST' ? inUse(folder) : error;
  }
  return holder;
}

export function unlock(folder: string): void {
  rmSync(join(folder, LIVE), { recursive: true, force: true });
}

/** Lets go of unfinished work, so that it shows as interrupted even while this process lives on. */
export function abandon(folder: string): void {
  symlinkSync(NOBODY, join(folder, LIVE, String((holderOf(folder)?.generation ?? 0) + 1)));
}
