import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { localImage } from '../context/images.js';
import { messageOf, toDogfoodError } from '../core/errors.js';
import type { Note } from '../record/common.js';
import { runIdFor } from '../record/places.js';
import type { SuiteResult } from '../record/suite.js';
import { ranToItsEnd, slotKey, trialOf } from '../record/trial.js';
import { executeRun } from '../run/execute.js';
import { wouldRecur } from '../verify/verdict.js';
import type { SuiteEventBody, SuiteRunOptions } from './options.js';
import { type LaunchedSuite, readTrialFiles, type SuitePlan } from './plan.js';
import { type Job, runPool } from './pool.js';
import type { SuiteRecorder } from './recorder.js';

/** One build's suite, ready to run. */
export interface Side extends LaunchedSuite {
  recorder: SuiteRecorder;
}

type Emit = (event: SuiteEventBody) => void;

function freeRunId({ launcher, recorder: { record } }: Side, number: number): string {
  for (let attempt = 1; ; attempt++) {
    const id = runIdFor(record.id, number, attempt);
    if (!existsSync(join(launcher.settings.store.runs, id)) && !record.set_aside.some((one) => one.id === id))
      return id;
  }
}

/** One ordinary run, and more while they end in errors. */
async function runTrial(
  side: Side,
  trial: SuitePlan['trials'][number],
  emit: Emit,
  signal: AbortSignal,
): Promise<void> {
  const { launcher, subject, recorder } = side;
  const { id: suite, retries } = recorder.record;
  const { number, ...slot } = trial.place;
  for (let retry = 0; !signal.aborted; retry++) {
    const files = await readTrialFiles(launcher, trial, signal);
    const runId = freeRunId(side, number);
    emit({ type: 'trial.started', suite, id: runId, ...slot });
    const run = await executeRun(launcher, { task: trial.task, files, subject, id: runId }, { signal });
    const counts = ranToItsEnd(run) && (run.verdict !== 'error' || retry >= retries || wouldRecur(run.reasons));
    const result = trialOf(run, slot);
    recorder.add(result, counts ? 'runs' : 'set_aside');
    emit({ type: 'trial.finished', suite, set_aside: !counts, ...result, dir: run.dir });
    // Without the engine or the image, every trial to come would be an error too.
    if (run.verdict === 'error') await localImage(launcher.images, subject.image.id, 'Resume the suite.');
    if (counts || retry >= retries) return;
  }
}

function missingTrials(side: Side, emit: Emit): Job[] {
  const done = new Set(side.recorder.record.runs.map(slotKey));
  const missing = side.plan.trials.filter(({ place }) => !done.has(slotKey(place)));
  return missing.map((trial) => (signal) => runTrial(side, trial, emit, signal));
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
  const why = await runPool(interleave(sides.map((side) => missingTrials(side, emit))), jobs, signal);
  const results = sides.map(({ recorder }) => recorder.close(noteOf(why, signal)));
  for (const { id, dir, summary, stopped } of results)
    emit({ type: 'suite.finished', suite: id, dir, summary, stopped });
  return results;
}
