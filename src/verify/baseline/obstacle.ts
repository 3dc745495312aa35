import type { Reason } from '../../core/reasons.js';
import type { Note } from '../../record/common.js';
import type { Baseline, TestSettings } from '../../record/run/tests.js';
import type { Tree } from '../../tree/tree.js';
import { shipsTests } from '../restore/new-tests.js';
import type { Attempt } from '../runner/attempt.js';
import type { CommandReferences } from '../runner/command.js';
import type { BaselineRuns } from './baseline.js';

const NO_SCRIPT = /Missing script|No rule to make target/;

export const MEND_ENVIRONMENT =
  "Install it in the environment's Dockerfile or image, and start a new run: resume keeps the old image.";

interface Setup {
  fixture: Tree;
  settings: TestSettings;
  references: CommandReferences;
  inEnvironment: boolean | undefined;
}

/** How to get a missing runner depends on where the tests' image comes from. */
function missingRunnerHint({ settings, inEnvironment }: Setup): string {
  if (inEnvironment) return `${MEND_ENVIRONMENT} Or correct the verify command.`;
  if (settings.image)
    return `Install it in ${settings.image}, name another \`image\` under [verify], or correct the verify command.`;
  return 'Install it in the image, name another with `image` under [verify], or correct the verify command. A run continues in the mended image with `dogfood resume RUN --build`.';
}

function obstacleIn({ shipped, solved }: BaselineRuns, { fixture, settings, references }: Setup): Reason | undefined {
  const { startupFailure } = shipped;
  // A task that starts without tests may be to write them, and the script that runs them.
  if (!solved)
    return NO_SCRIPT.test(startupFailure?.message ?? '') && !shipsTests(fixture) ? undefined : startupFailure;
  // What the solution supplies, the subject was meant to supply.
  if (!startupFailure && shipped.complaint === undefined) return undefined;
  if (solved.startupFailure) return solved.startupFailure;
  // Where the exit code is all there is, tests that cannot start look like tests that fail.
  const listsTests = solved.results.runner !== null || references.runners.size > 0 || settings.report !== undefined;
  if (solved.complaint === undefined || !listsTests) return undefined;
  const hint = 'Mend the image, the verify command or solution/. `dogfood check` tries them without a subject.';
  return {
    code: 'tests_cannot_start',
    message: `the tests cannot start, even with solution/:\n${solved.complaint}`,
    hint,
  };
}

/** Why no work of the subject's could pass the tests, if the baseline shows that. */
export function findObstacle(runs: BaselineRuns, setup: Setup): Reason | undefined {
  const found = obstacleIn(runs, setup);
  return found?.code === 'runner_missing' ? { ...found, hint: found.hint ?? missingRunnerHint(setup) } : found;
}

/** The baseline's obstacle, if this attempt did not get past it either. No work gets past tests that never run. */
export function obstacleMet({ obstacle }: Baseline, { startupFailure, complaint }: Attempt): Note | undefined {
  return startupFailure || complaint !== undefined || obstacle?.code === 'hidden_tests_unused' ? obstacle : undefined;
}
