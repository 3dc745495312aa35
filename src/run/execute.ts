import type { Launcher } from '../context/launcher.js';
import type { Hooks } from '../context/options.js';
import { withScope } from '../core/async/scope.js';
import type { RunResult } from '../record/run/run.js';
import { collectFiles } from './finish/collect.js';
import { decideVerdict } from './finish/decide.js';
import { leaveUnsealed, sealRun } from './finish/seal.js';
import { writeTranscript } from './finish/transcript.js';
import { unlessUnfit } from './fitness.js';
import { openRun } from './open.js';
import { type PlannedRun, planRun, type RunRequest } from './plan/plan.js';
import { runRounds } from './rounds/rounds.js';
import { stageRun } from './stage/stage.js';

/**
 * A whole run: a new one, a resumed one, or a trial of a suite.
 * It throws only before the run has a folder. From then on, whatever breaks, it returns a record.
 */
export function executeRun(launcher: Launcher, request: RunRequest, hooks: Hooks): Promise<RunResult> {
  return withScope(async (scope) => {
    const planned = await planRun(scope, launcher, request);
    return carryOut(launcher, await unlessUnfit(launcher, request, planned, executeRun), hooks);
  });
}

async function carryOut(launcher: Launcher, planned: PlannedRun, hooks: Hooks): Promise<RunResult> {
  const run = await openRun(launcher, planned, hooks);
  const { recorder } = run;

  // If one of these two fails or is stopped, what the subject left is still collected and sealed.
  const staged = await stageRun(run).catch(recorder.noteFailure);
  const rounds = staged && (await runRounds(run, staged).catch(recorder.noteFailure));
  recorder.endWork();

  try {
    const files = await collectFiles(run, staged, rounds);
    const trajectory = writeTranscript(run);
    const verdict = await decideVerdict(run, { rounds, files, trajectory });
    await run.services?.close();
    return await sealRun(run, files, verdict);
  } catch (error) {
    await run.services?.close();
    return leaveUnsealed(run, error);
  }
}
