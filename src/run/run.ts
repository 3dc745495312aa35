import { withScope } from '../core/scope.js';
import type { RunResult } from '../record/run.js';
import { openLauncher } from './launcher.js';
import { readMaterials } from './materials.js';
import type { RunOptions } from './options.js';
import { readSetup } from './setup.js';
import { startRun } from './start.js';
import { planRun } from './task.js';

/**
 * Runs this source's build on a fixture, verifies the result and keeps the evidence.
 * Once a run folder exists, every outcome is a returned record; before that, a fault is a thrown `DogfoodError`.
 */
export async function run(options: RunOptions): Promise<RunResult> {
  const setup = readSetup(options);
  const task = await planRun(setup, options);
  const materials = await readMaterials(setup.home, task.fixture, options, options.signal);
  return withScope(async (scope) => startRun(await openLauncher(scope, setup), task, options, materials));
}
