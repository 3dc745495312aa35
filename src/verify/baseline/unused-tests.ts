// If the test command never gets to hidden/'s tests, the visible ones decide alone, and a pass proves less than it says.
import { isDeepStrictEqual } from 'node:util';
import type { Reason } from '../../core/reasons.js';
import { listSome } from '../../core/text/format.js';
import { hasTestName } from '../restore/paths.js';
import type { TestTrees } from '../restore/restorer.js';
import { type BaselineRuns, declaresTests, isComplete } from './baseline.js';

function resultsOf({ shipped, solved = shipped }: BaselineRuns): unknown {
  return [shipped, solved].map(({ counts, results }) => [counts, results.testsThat('passed').sort()]);
}

/** `withoutHidden` runs the tests again on the visible files alone. */
export async function findUnusedTests(
  runs: BaselineRuns,
  { original, hidden }: TestTrees,
  withoutHidden: () => Promise<BaselineRuns>,
): Promise<Reason | undefined> {
  const added = [...hidden.keys()].filter(
    (path) => !original.has(path) && hasTestName(path) && declaresTests(hidden, path),
  );
  const best = runs.solved ?? runs.shipped;
  const isLoaded = [...best.results.tests.values()].some(({ file = '' }) => hidden.has(file));
  if (added.length === 0 || isLoaded || !isComplete(best)) return undefined;
  // Not every runner says which file a test is from.
  if (!isDeepStrictEqual(resultsOf(runs), resultsOf(await withoutHidden()))) return undefined;
  return {
    code: 'hidden_tests_unused',
    message: `the test command does not run the hidden tests: ${listSome(added)}`,
    hint: 'Move them to where the command looks, or change command under [verify].',
  };
}
