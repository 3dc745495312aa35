// If the test command never gets to hidden/'s tests, the visible ones decide alone, and a pass proves less than it says.
import { isDeepStrictEqual } from 'node:util';
import type { Reason } from '../../core/reasons.js';
import { listSome } from '../../core/text/format.js';
import { exitedWell } from '../optional.js';
import { hasTestName } from '../restore/paths.js';
import type { TestTrees } from '../restore/restorer.js';
import type { CommandReferences } from '../runner/command.js';
import { type BaselineRuns, isComplete } from './baseline.js';
import { declaresTests, reportedGoFiles } from './test-files.js';

function resultsOf({ shipped, solved = shipped }: BaselineRuns): unknown {
  return [shipped, solved].map(({ counts, ending, results }) => [
    counts,
    ending.exitCode,
    results.testsThat('passed').sort(),
  ]);
}

/** `withoutHidden` makes the same runs on the visible files alone. */
export async function findUnusedTests(
  runs: BaselineRuns,
  { original, hidden }: TestTrees,
  { files, starts }: CommandReferences,
  withoutHidden: () => Promise<BaselineRuns>,
): Promise<Reason | undefined> {
  const added = [...hidden.keys()].filter(
    (path) => !original.has(path) && hasTestName(path) && declaresTests(hidden, path),
  );
  const best = runs.solved ?? runs.shipped;
  const { tests, files: loaded } = best.results;
  const isLoaded =
    added.some((path) => loaded.has(path)) ||
    [...tests.values()].some(({ file = '' }) => hidden.has(file)) ||
    reportedGoFiles(best.results, hidden).length > 0;
  if (added.length === 0 || isLoaded || !isComplete(best)) return undefined;
  // A failure may keep the command from a later part, as in `a && b`.
  if (!exitedWell(best) && (starts > 1 || added.some((path) => files.has(path)))) return undefined;
  // Not every runner says which file a test is from.
  if (!isDeepStrictEqual(resultsOf(runs), resultsOf(await withoutHidden()))) return undefined;
  return {
    code: 'hidden_tests_unused',
    message: `the test command does not run the hidden tests: ${listSome(added)}`,
    hint: 'Move them to where the command looks, or change command under [verify].',
  };
}
