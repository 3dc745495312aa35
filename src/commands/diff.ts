import { whole } from '../config/fields.js';
import { flagValue } from '../context/flags.js';
import { findStore } from '../context/settings.js';
import { usageError } from '../core/errors.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { findRun } from '../evidence/store/runs.js';
import type { Changes } from '../record/run.js';
import { patchBetween } from '../tree/git/patch.js';
import { changesBetween, type Tree } from '../tree/tree.js';

import type { OneRun } from './runs.js';

export interface DiffOptions extends OneRun {
  /** Gives the fixture against the checkpoint after this round, instead of the final workspace. */
  round?: string | number | undefined;
  /** Starts from the checkpoint after this round, instead of the fixture. */
  since?: string | number | undefined;
}

export interface DiffResult {
  id: string;
  changes: Changes;
  /** For `git apply`. It is read as it is iterated. */
  patch: Iterable<Buffer>;
}

/** The checkpoint that `--round` names. */
export function checkpointOf(folder: RunFolder, snapshots: Snapshots, round: number): Tree {
  if (snapshots.has(`round-${round}`)) return snapshots.load(`round-${round}`);
  const hint = `\`dogfood show ${folder.name}\` lists its rounds.`;
  throw usageError('no_such_round', `${folder.name} has no checkpoint for round ${round}`, hint);
}

export function diff(options: DiffOptions): DiffResult {
  const folder = findRun(findStore(options), options.run);
  const round = flagValue(whole, options.round, '--round');
  const since = flagValue(whole, options.since, '--since');
  const { id, rounds, changes } = folder.record();
  if (round === undefined && since === undefined && folder.state() === 'finished') {
    return { id, changes, patch: folder.chunks(FILES.diff) };
  }
  const snapshots = new Snapshots(folder);
  const latest = rounds.findLast((one) => snapshots.has(`round-${one.round}`))?.round ?? 0;
  const [before, after] = [
    checkpointOf(folder, snapshots, since ?? 0),
    checkpointOf(folder, snapshots, round ?? latest),
  ];
  return { id, changes: changesBetween(before, after), patch: patchBetween(before, after) };
}
