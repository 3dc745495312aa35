import { resolve } from 'node:path';
import { usageError } from '../core/errors.js';
import { listSome } from '../core/text/format.js';
import { RunFolder } from '../evidence/store/folder.js';
import type { StorePaths } from '../evidence/store/paths.js';
import { findRun } from '../evidence/store/runs.js';
import { lookUpSuites } from '../evidence/store/suites.js';
import type { SuiteResult } from '../record/suite/suite.js';
import { type Slot, slotKey, taskLabel } from '../record/suite/trial.js';
import { withReplay } from '../run/plan/replay.js';
import type { TrialOptions } from './options.js';
import type { PlannedTask } from './plan.js';

/** What a suite replays: a kept suite, or one run, which stands for a suite of one trial. */
export interface RecordedSuite extends Pick<SuiteResult, 'id' | 'dir' | 'repeat'> {
  /** The folder of each trial's run, by its slot. */
  runs: Map<string, string>;
}

export function findRecorded(store: StorePaths, reference: string): RecordedSuite {
  const [suite, ...others] = lookUpSuites(store, reference);
  if (suite && others.length > 0) {
    const hint = `Name the folder of one: ${listSome(
      [suite, ...others].map(({ dir }) => dir),
      3,
    )}.`;
    throw usageError('bad_flag', `--replay takes one suite, and ${reference} holds ${others.length + 1}`, hint);
  }
  if (suite) {
    const { id, dir, repeat, runs } = suite;
    return { id, dir, repeat, runs: new Map(runs.map((trial) => [slotKey(trial), trial.dir])) };
  }
  const { id, dir, fixture } = findRun(store, reference).result();
  return { id, dir, repeat: 1, runs: new Map([[slotKey({ fixture: fixture.name, vars: {}, repeat: 1 }), dir]]) };
}

/** For a resume. The id must match too, so that a stranger's record cannot name just any folder. */
export function findRecordedAgain(store: StorePaths, { dir, replay }: SuiteResult): RecordedSuite | undefined {
  if (!replay) return undefined;
  const recorded = findRecorded(store, resolve(dir, replay.path));
  if (recorded.id === replay.of) return recorded;
  const message = `the suite replays ${replay.of}, which is no longer at ${recorded.dir}`;
  throw usageError('suite_changed', message, 'Put it back, or start a new suite.');
}

export function cannotConfirm(): Error {
  const message = '--confirm needs fresh trials, which a replay has no recording for';
  return usageError('bad_flag', message, 'Drop --confirm, or compare the builds without --replay.');
}

/** For each slot's key, its task as a replay of the run in the same slot. All the recordings are checked now. */
export function replayTasks(
  slots: readonly Slot[],
  taskAt: (slot: Slot) => PlannedTask,
  recorded: RecordedSuite,
  options: TrialOptions,
): Map<string, PlannedTask> {
  const lacking = slots.filter((slot) => !recorded.runs.has(slotKey(slot)));
  if (lacking.length > 0) {
    const names = listSome(lacking.map((slot) => `${taskLabel(slot)} #${slot.repeat}`));
    const hint = 'Give the fixtures, --repeat, --matrix and --shard that it had, or resume it if it is unfinished.';
    throw usageError('no_counterpart', `${recorded.id} has no run to replay for ${names}`, hint);
  }
  return new Map(
    slots.map((slot) => {
      const { task, fixture } = taskAt(slot);
      const folder = new RunFolder(recorded.runs.get(slotKey(slot)) as string);
      return [slotKey(slot), { fixture, task: withReplay(task, folder, options) }];
    }),
  );
}
