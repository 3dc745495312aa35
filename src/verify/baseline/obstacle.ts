import type { Note } from '../../record/common.js';
import type { Baseline, TestSettings } from '../../record/tests.js';
import type { Tree } from '../../tree/tree.js';
import { shipsTests } from '../restore/new-tests.js';
import type { Attempt } from '../runner/attempt.js';
import type { CommandReferences } from '../runner/command.js';
import type { BaselineRuns } from './baseline.js';

const NO_SCRIPT = /Missing script|No rule to make target/;

interface Setup {
  fixture: Tree;
  settings: TestSettings;
  references: CommandReferences;
}

/** Why no work of the subject's could pass the tests, if the baseline shows that. */
export function findObstacle(
  { shipped, solved }: BaselineRuns,
  { fixture, settings, references }: Setup,
): Note | undefined {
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

/** The baseline's obstacle, if this attempt did not get past it either. */
export function obstacleMet({ obstacle }: Baseline, { startupFailure, complaint }: Attempt): Note | undefined {
  return startupFailure || complaint !== undefined ? obstacle : undefined;
}
