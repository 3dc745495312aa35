import { setImmediate } from 'node:timers/promises';
import { openLauncher } from '../context/launcher.js';
import type { RunOptions } from '../context/options.js';
import { resolveSettings } from '../context/settings.js';
import { withScope } from '../core/scope.js';
import { checkNewId, findRun } from '../evidence/store/runs.js';
import type { RunResult } from '../record/run.js';
import { mustBeKept } from '../record/stale.js';
import { readFixtureFiles } from '../run/plan/fixture-files.js';
import { resolveTask } from '../run/plan/task.js';
import { removeTree } from '../tree/remove.js';

/**
 * Runs this source's build on a fixture, verifies the result and keeps the evidence.
 * Once a run folder exists, every outcome is a returned record; before that, a fault is a thrown `DogfoodError`.
 */
export async function run(options: RunOptions): Promise<RunResult> {
  const settings = resolveSettings(options);
  if (options.runId !== undefined) checkNewId(settings.store, options.runId);
  let task = resolveTask(settings, options);
  if (options.replay !== undefined) {
    const { withReplay } = await import('../run/plan/replay.js');
    task = withReplay(task, findRun(settings.store, options.replay), options);
  }
  const files = await readFixtureFiles(settings.store, task, settings.signal);
  return withScope(async (scope) => {
    const opening = openLauncher(scope, settings);
    // The rest of the code loads while the engine and git answer.
    const loading = setImmediate().then(() => import('../run/execute.js'));
    const [{ launcher, subject }, { executeRun }] = await Promise.all([opening, loading]);
    const result = await executeRun(launcher, { task, files, subject, id: options.runId }, options);
    if (options.remove && !mustBeKept(result)) await removeTree(result.dir);
    return result;
  });
}
