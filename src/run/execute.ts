import { writeJson } from '../core/files.js';
import { type Scope, withScope } from '../core/scope.js';
import { seal } from '../evidence/seal/seal.js';
import { FILES } from '../evidence/store/folder.js';
import { abandon, unlock } from '../evidence/store/lock.js';
import type { RunResult } from '../record/run.js';
import type { TestTrees } from '../verify/verifier.js';
import { collect } from './finish/collect.js';
import { judge, unmetExpectations } from './finish/decide.js';
import type { ActiveRun } from './recorder.js';
import { openTraffic } from './rounds/gateway.js';
import { openOutputs } from './rounds/outputs.js';
import { Rounds } from './rounds/rounds.js';
import { openExaminer } from './rounds/tests.js';
import { Workbench } from './stage/folders.js';

/** Gets the workbench ready, from a fixture or from an earlier attempt. */
type Preparation = (bench: Workbench) => Promise<TestTrees>;

/**
 * The story of a run: prepare, play the rounds, collect, judge, seal.
 * Whatever breaks on the way, it ends with a record.
 */
export async function conduct(run: ActiveRun, prepare: Preparation, forgiven = 0): Promise<RunResult> {
  const bench = new Workbench(run);
  await withScope(async (scope) => play(scope, run, bench, await prepare(bench), forgiven)).catch((error) => {
    if (!run.hooks.signal?.aborted) run.fail(error);
  });
  noteSignal(run);
  await conclude(run, bench).catch((error) => leaveUnsealed(run, error));
  return { ...run.launcher.setup.masker.json(run.record), dir: run.folder.dir };
}

async function play(scope: Scope, run: ActiveRun, bench: Workbench, trees: TestTrees, forgiven: number): Promise<void> {
  const outputs = openOutputs(scope, run);
  const gateway = await openTraffic(scope, run);
  const examiner = await openExaminer(scope, run, trees, bench.original);
  await new Rounds(run, { bench, outputs, gateway, examiner }).play(forgiven);
}

async function conclude(run: ActiveRun, bench: Workbench): Promise<void> {
  const { record, folder, launcher } = run;
  run.releaseReserve();
  const collected = await collect(run, bench);
  judge(run, await unmetExpectations(run, collected.workspace));
  record.finished_at = new Date().toISOString();
  run.save();
  run.emit({ type: 'run.finished', id: record.id, verdict: record.verdict, reasons: record.reasons });
  const digest = await seal(folder, collected);
  if (launcher.signingKey) {
    const { attest } = await import('../evidence/signing/attestation.js');
    writeJson(folder.path(FILES.attestation), attest(launcher.signingKey, folder.record(), digest));
  }
  unlock(folder.dir);
}

/** The CLI aborts with the name of a signal. A library's caller may give any reason. */
function noteSignal({ record, hooks }: ActiveRun): void {
  if (!hooks.signal?.aborted) return;
  const name = hooks.signal.reason?.signal;
  record.signal = typeof name === 'string' ? name : 'an abort';
}

/** Evidence that could not be scrubbed or written is never sealed. The run shows as interrupted, and can be resumed. */
function leaveUnsealed(run: ActiveRun, error: unknown): void {
  run.fail(error);
  judge(run);
  try {
    run.save();
    abandon(run.folder.dir);
  } catch {
    // The disk takes nothing more. The caller still gets the record.
  }
}
