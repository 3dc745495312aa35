import { messageOf, toDogfoodError } from '../../core/errors.js';
import type { Note } from '../../record/common.js';
import type { SuiteResult } from '../../record/suite/suite.js';
import type { Masker } from '../../secrets/masker.js';
import type { SuiteHooks } from '../options.js';
import type { Schedule } from '../schedules/schedule.js';
import { Agenda } from './agenda.js';
import { Backoff } from './backoff.js';
import { type Job, runPool } from './pool.js';
import type { Side } from './side.js';
import { totalCostOf } from './total-cost.js';
import { runTrial, type Shared, whyStopped } from './trial.js';

/** Some sides, each tried on its tasks. A suite has one side, and a comparison has more. */
export interface Experiment {
  sides: readonly Side[];
  schedule: Schedule;
  /** How many trials run at once. */
  jobs: number;
  masker: Masker;
}

function emitter(masker: Masker, { onEvent }: SuiteHooks): Shared['emit'] {
  let seq = 0;
  return (body) => onEvent?.(masker.record({ seq: ++seq, time: new Date().toISOString(), ...body }));
}

function announce(sides: readonly Side[], emit: Shared['emit']): void {
  const warnings = new Map(sides.flatMap((side) => side.warnings).map((note) => [note.message, note]));
  for (const note of warnings.values()) emit({ type: 'warning', ...note });
  for (const { id, build, planned, runs } of sides.map(({ recorder }) => recorder.record)) {
    emit({ type: 'suite.started', suite: id, build, planned, done: runs.length });
  }
}

function nextJob(sides: readonly Side[], agenda: Agenda, shared: Shared): Job | undefined {
  const trial = whyStopped(shared) ? undefined : agenda.take();
  if (!trial) return undefined;
  return async (signal) => {
    const ending = await runTrial(sides[trial.side] as Side, trial.slot, shared, signal);
    if (ending === 'filled') agenda.remove(trial);
    if (ending === 'later') agenda.postpone(trial);
  };
}

function noteOf(why: unknown, signal: AbortSignal | undefined): Note | undefined {
  if (why === undefined) return undefined;
  if (why === signal?.reason) return { code: 'cancelled', message: messageOf(why) };
  const { code, message, hint } = toDogfoodError(why);
  return { code, message, hint };
}

/** Runs the trials that the schedule asks for. Whatever breaks in them, it ends with a record for each side. */
export async function runExperiment(experiment: Experiment, hooks: SuiteHooks): Promise<SuiteResult[]> {
  const { sides, schedule, jobs, masker } = experiment;
  const recorders = sides.map(({ recorder }) => recorder);
  const emit = emitter(masker, hooks);
  const backoff = new Backoff((note) => emit({ type: 'warning', ...note }));
  const shared = { emit, backoff, totalCost: totalCostOf(recorders) };
  const agenda = new Agenda(schedule, recorders, emit);

  announce(sides, emit);
  const thrown = await runPool(() => nextJob(sides, agenda, shared), jobs, hooks.signal);

  if (agenda.isDone()) for (const recorder of recorders) recorder.expectNoMore();
  const results = recorders.map((recorder) => recorder.close(noteOf(thrown, hooks.signal) ?? whyStopped(shared)));
  for (const { id, dir, summary, stopped } of results)
    emit({ type: 'suite.finished', suite: id, dir, summary, stopped });
  return results;
}
