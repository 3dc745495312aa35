import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Launcher, localImage } from '../context/launcher.js';
import { messageOf, toDogfoodError } from '../core/errors.js';
import type { Note } from '../record/common.js';
import type { SuiteResult } from '../record/suite.js';
import { ranToItsEnd, slotKey, trialOf } from '../record/trial.js';
import { startRun } from '../run/plan/plan.js';
import type { PlayOptions, SuiteEventBody } from './options.js';
import { materialsFor, type SuitePlan } from './plan.js';
import { type Job, runPool } from './pool.js';
import { runIdFor, type SuiteRecorder } from './recorder.js';

/** One build's suite, ready to play. */
export interface Side {
  lineup: SuitePlan;
  launcher: Launcher;
  ledger: SuiteRecorder;
}

type Emit = (event: SuiteEventBody) => void;

function freeRunId({ launcher, ledger: { record } }: Side, number: number): string {
  for (let attempt = 1; ; attempt++) {
    const id = runIdFor(record.id, number, attempt);
    if (!existsSync(join(launcher.setup.home.runs, id)) && !record.set_aside.some((one) => one.id === id)) return id;
  }
}

/** One ordinary run, and more while they end in errors. */
async function playTrial(
  side: Side,
  trial: SuitePlan['trials'][number],
  emit: Emit,
  signal: AbortSignal,
): Promise<void> {
  const { launcher, ledger } = side;
  const { id: suite, retries } = ledger.record;
  const { number, ...slot } = trial.place;
  for (let retry = 0; !signal.aborted; retry++) {
    const materials = await materialsFor(launcher, trial, signal);
    const runId = freeRunId(side, number);
    emit({ type: 'trial.started', suite, id: runId, ...slot });
    const task = { ...trial.task, options: { ...trial.task.options, runId } };
    const run = await startRun(launcher, task, { signal }, materials);
    const counts = ranToItsEnd(run) && (run.verdict !== 'error' || retry >= retries);
    const result = trialOf(run, slot);
    ledger.add(result, counts ? 'runs' : 'set_aside');
    emit({ type: 'trial.finished', suite, set_aside: !counts, ...result, dir: run.dir });
    // Without the engine or the image, every trial to come would be an error too.
    if (run.verdict === 'error') await localImage(launcher.session.engine, launcher.image.id, 'Resume the suite.');
    if (counts || retry >= retries) return;
  }
}

function missingTrials(side: Side, emit: Emit): Job[] {
  const done = new Set(side.ledger.record.runs.map(slotKey));
  const missing = side.lineup.trials.filter(({ place }) => !done.has(slotKey(place)));
  return missing.map((trial) => (signal) => playTrial(side, trial, emit, signal));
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
export async function play(sides: Side[], jobs: number, { onEvent, signal }: PlayOptions): Promise<SuiteResult[]> {
  let seq = 0;
  const emit: Emit = (body) => {
    const event = { seq: ++seq, time: new Date().toISOString(), ...body };
    onEvent?.(sides[0]?.launcher.setup.masker.json(event) ?? event);
  };
  const warnings = sides.flatMap(({ launcher, lineup }) => [...launcher.warnings, ...lineup.warnings]);
  for (const note of new Map(warnings.map((one) => [one.message, one])).values()) emit({ type: 'warning', ...note });
  for (const { id, build, planned, runs } of sides.map(({ ledger }) => ledger.record)) {
    emit({ type: 'suite.started', suite: id, build, planned, done: runs.length });
  }
  const why = await runPool(interleave(sides.map((side) => missingTrials(side, emit))), jobs, signal);
  const results = sides.map(({ ledger }) => ledger.close(noteOf(why, signal)));
  for (const { id, dir, summary, stopped } of results)
    emit({ type: 'suite.finished', suite: id, dir, summary, stopped });
  return results;
}
