import { openLauncher } from '../context/launcher.js';
import type { RunOptions } from '../context/options.js';
import { resolveSettings } from '../context/settings.js';
import { withScope } from '../core/scope.js';
import type { RunResult } from '../record/run.js';
import { readFixtureFiles } from '../run/plan/fixture-files.js';
import { startRun } from '../run/plan/plan.js';
import { planRun } from '../run/plan/task.js';

/**
 * Runs this source's build on a fixture, verifies the result and keeps the evidence.
 * Once a run folder exists, every outcome is a returned record; before that, a fault is a thrown `DogfoodError`.
 */
export async function run(options: RunOptions): Promise<RunResult> {
  const setup = resolveSettings(options);
  const task = await planRun(setup, options);
  const materials = await readFixtureFiles(setup.home, task.fixture, options, options.signal);
  return withScope(async (scope) => startRun(await openLauncher(scope, setup), task, options, materials));
}
