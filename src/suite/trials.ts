import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { localImage } from '../context/images.js';
import { messageOf, toDogfoodError } from '../core/errors.js';
import { entryOf } from '../core/reasons.js';
import { ignore } from '../core/scope.js';
import type { Note } from '../record/common.js';
import { runIdFor } from '../record/places.js';
import { placedRuns, type SuiteResult } from '../record/suite.js';
import { ranToItsEnd, slotKey, trialOf } from '../record/trial.js';
import { executeRun } from '../run/execute.js';
import { sum } from '../stats/basics.js';
import { Backoff, retryOf } from './backoff.js';
import { confirmationTrials } from './confirmation.js';
import type { SuiteEventBody, SuiteRunOptions } from './options.js';
import { type LaunchedSuite, readTrialFiles, type SuitePlan } from './plan.js';
import { type Job, runPool } from './pool.js';
import type { SuiteRecorder } from './recorder.js';
import { spentBy, TotalCost } from './total-cost.js';

/** One build's suite, ready to run. */
export interface Side extends LaunchedSuite {
  recorder: SuiteRecorder;
}

type Emit = (event: SuiteEventBody) => void;

/** What all the workers share. */
interface Shared {
  emit: Emit;
  backoff: Backoff;
  totalCost: TotalCost | undefined;
}

/** These start no more trials, and let the active ones end by themselves. */
function whyStopped({ totalCost, backoff }: Shared): Note | undefined {
  return totalCost?.stopped ?? backoff.stopped;
}

function freeRunId({ launcher, recorder: { record } }: Side, number: number): string {
  for (let attempt = 1; ; attempt++) {
    const id = runIdFor(record.id, number, attempt);
    if (!existsSync(join(launcher.settings.store.runs, id)) && !record.set_aside.some((one) => one.id === id))
      return id;
  }
}

/** Why the engine does not answer, if it does not. It throws if the image is gone, since no trial could then run. */
async function engineFault({ launcher, subject }: Side): Promise<Note | undefined> {
  try {
    await localImage(launcher.images, subject.image.id, 'Resume the suite.');
    return undefined;
  } catch (error) {
    const { code, message } = toDogfoodError(error);
    if (entryOf({ code }).blame !== 'engine') throw error;
    return { code, message };
  }
}

/** One ordinary run, and more while they end in errors. An outage uses up no retry. */
async function runTrial(
  side: Side,
  trial: SuitePlan['trials'][number],
  shared: Shared,
  signal: AbortSignal,
): ReturnType<Job> {
  const { emit, backoff, totalCost } = shared;
  const { launcher, subject, recorder } = side;
  const { id: suite, retries, keep } = recorder.record;
  const { number, ...slot } = trial.place;
  for (let retry = 0; !signal.aborted && !whyStopped(shared); retry++) {
    const startedAt = await backoff.wait(signal);
    if (whyStopped(shared)) break;
    const files = await readTrialFiles(launcher, trial, signal);
    const runId = freeRunId(side, number);
    emit({ type: 'trial.started', suite, id: runId, ...slot });
    const task = { ...(totalCost?.limit(trial.task) ?? trial.task), keep };
    const hooks = { signal, onEvent: totalCost?.charge };
    const run = await executeRun(launcher, { task, files, subject, id: runId }, hooks).catch(async (error) => {
      if (signal.aborted || !(await engineFault(side))) throw error;
    });
    if (!run) {
      await backoff.outlast(() => engineFault(side), signal);
      return 'later';
    }
    const engineDown = run.verdict === 'error' && !signal.aborted && (await engineFault(side).catch(ignore));
    const outage = engineDown || retryOf(run) === 'later';
    const counts = ranToItsEnd(run) && !outage && (retryOf(run) !== 'again' || retry >= retries);
    const result = trialOf(run, slot);
    recorder.add(result, counts);
    emit({ type: 'trial.finished', suite, set_aside: !counts, ...result, dir: run.dir });
    totalCost?.observe(run);
    backoff.observe(run, startedAt);
    if (run.verdict === 'error') await backoff.outlast(() => engineFault(side), signal);
    if (outage) return 'later';
    if (counts || retry >= retries) break;
  }
  return undefined;
}

function missingJobs(side: Side, trials: SuitePlan['trials'], shared: Shared): Job[] {
  const done = new Set(placedRuns(side.recorder.record).map(slotKey));
  const missing = trials.filter(({ place }) => !done.has(slotKey(place)));
  return missing.map((trial) => (signal) => runTrial(side, trial, shared, signal));
}

function confirmationJobs(side: Side, sides: Side[], shared: Shared): Job[] {
  const { plan, recorder } = side;
  const records = sides.map((one) => one.recorder.record);
  const jobs = missingJobs(side, confirmationTrials(plan, recorder.record, records), shared);
  recorder.planConfirmation(jobs.length);
  if (jobs.length > 0) shared.emit({ type: 'confirmation.started', suite: recorder.record.id, planned: jobs.length });
  return jobs;
}

function totalCostOf(sides: Side[]): TotalCost | undefined {
  const most = Math.min(...sides.map(({ recorder }) => recorder.record.max_total_cost ?? Infinity));
  return most < Infinity ? new TotalCost(most, sum(sides.map(({ recorder }) => spentBy(recorder)))) : undefined;
}

/** A B, B A, A B: a model or a machine that drifts over time then favours neither build. */
function interleave<T>(lists: readonly (readonly T[])[]): T[] {
  const longest = Math.max(...lists.map(({ length }) => length));
  return Array.from({ length: longest }, (_, turn) =>
    (turn % 2 === 0 ? lists : lists.toReversed()).flatMap((list) => list.slice(turn, turn + 1)),
  ).flat();
}

function noteOf(why: unknown, signal: AbortSignal | undefined): Note | undefined {
  if (why === undefined) return undefined;
  if (why === signal?.reason) return { code: 'cancelled', message: messageOf(why) };
  const { code, message, hint } = toDogfoodError(why);
  return { code, message, hint };
}

/** Runs the trials that each side lacks. Whatever breaks on the way, it ends with their records. */
export async function runTrials(
  sides: Side[],
  jobs: number,
  { onEvent, signal }: SuiteRunOptions,
): Promise<SuiteResult[]> {
  let seq = 0;
  const emit: Emit = (body) => {
    const event = { seq: ++seq, time: new Date().toISOString(), ...body };
    onEvent?.(sides[0]?.launcher.settings.masker.record(event) ?? event);
  };
  const warnings = sides.flatMap(({ subject, plan }) => [...subject.warnings, ...plan.warnings]);
  for (const note of new Map(warnings.map((one) => [one.message, one])).values()) emit({ type: 'warning', ...note });
  for (const { id, build, planned, runs } of sides.map(({ recorder }) => recorder.record)) {
    emit({ type: 'suite.started', suite: id, build, planned, done: runs.length });
  }
  const backoff = new Backoff((note) => emit({ type: 'warning', ...note }));
  const shared = { emit, backoff, totalCost: totalCostOf(sides) };
  const runAll = (lists: Job[][]): Promise<unknown> => runPool(interleave(lists), jobs, signal);
  let why = await runAll(sides.map((side) => missingJobs(side, side.plan.trials, shared)));
  // Planned even after a stop, or the suites would pass for finished.
  const fresh = sides.map((side) => confirmationJobs(side, sides, shared));
  why ??= await runAll(fresh);
  const results = sides.map(({ recorder }) => recorder.close(noteOf(why, signal) ?? whyStopped(shared)));
  for (const { id, dir, summary, stopped } of results)
    emit({ type: 'suite.finished', suite: id, dir, summary, stopped });
  return results;
}
