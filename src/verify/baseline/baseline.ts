import { testFunctionsIn } from '../../core/text/rust.js';
import type { Baseline } from '../../record/run/tests.js';
import { readText } from '../../tree/content.js';
import { EMPTY_TREE, type Tree } from '../../tree/tree.js';
import type { ChangedIds } from '../changed-ids.js';
import { exitedWell, type TestRun } from '../optional.js';
import type { TestTrees } from '../restore/restorer.js';
import type { Attempt } from '../runner/attempt.js';
import { declaresTests, missesTestFile } from './test-files.js';

/** The runs that tell which tests there are. */
export interface BaselineRuns {
  shipped: TestRun;
  solved?: TestRun | undefined;
}

export function isComplete({ ending, results }: Attempt): boolean {
  const gaps = results.filesThat('broken').length + results.testsThat('unreported').length;
  return ending.stop === 'exited' && !results.cutShort && gaps === 0 && results.tests.size > 0;
}

/** Whether the solution may show tests that the untouched fixture does not, as when `a && b` never gets to `b`. */
export function mayHideTests(shipped: Attempt, tree: Tree, hidden: Tree): boolean {
  const { results } = shipped;
  if (!isComplete(shipped) || results.filesThat('skipped').length > 0) return true;
  if (hidden.size > 0 && results.counts.skipped > 0) return true;
  return missesTestFile(results, tree);
}

/** Gives the untouched fixture's tests the ids that they have with the solution, so that none is required twice. */
export function adoptSolvedIds({ results }: TestRun, solved: TestRun, ids: ChangedIds): void {
  const known = { required: results.testsThat('passed', 'failed'), skipped: results.testsThat('skipped') };
  const changed = ids.find(known, solved.results);
  const tests = [...results.tests];
  results.tests.clear();
  for (const [id, result] of tests) results.tests.set(changed.get(id) ?? id, result);
}

function rustTestsIn(layer: Tree): Set<string> {
  const files = [...layer.keys()].filter((path) => path.endsWith('.rs'));
  return new Set(files.flatMap((path) => testFunctionsIn(readText(layer, path) ?? '')));
}

/** Cargo does not say which file a unit test is in, so its name must show that it is hidden. */
function hiddenUnitTests({ hidden, solution }: TestTrees): (id: string) => boolean {
  const [inHidden, inSolution] = [rustTestsIn(hidden), rustTestsIn(solution ?? EMPTY_TREE)];
  return (id) => {
    const [, name = ''] = / > (?:\w+::)*(\w+)$/.exec(id) ?? [];
    return inHidden.has(name) && !inSolution.has(name);
  };
}

/** Every test that passed or failed untouched, and those that only the solution brings to light. */
export function requiredIn({ shipped, solved }: BaselineRuns, trees: TestTrees): string[] {
  const { hidden, solution } = trees;
  const isHidden = hiddenUnitTests(trees);
  const listedBySolution = solved && isComplete(solved);
  const own = shipped.results.testsThat('passed', 'failed', ...(listedBySolution ? [] : (['unreported'] as const)));
  const revealed = [...(solved?.results.tests ?? [])].filter(([id, { status, file, inSource }]) => {
    const optional = shipped.results.tests.get(id)?.status === 'skipped' && !hidden.has(file ?? '');
    // A test inside the solution's own source, such as a doctest, is not asked of the subject.
    const isOwn = inSource ? !isHidden(id) : solution?.has(file ?? '');
    return !optional && !isOwn && (status === 'passed' || status === 'failed');
  });
  return [...new Set([...own, ...revealed.map(([id]) => id)])];
}

export function baselineOf(runs: BaselineRuns, tree: Tree, trees: TestTrees): Baseline {
  const { shipped, solved } = runs;
  const attempts = solved ? [shipped, solved] : [shipped];
  const best = attempts.findLast(isComplete) ?? shipped;
  const required = new Set(requiredIn(runs, trees));
  const passed = new Set(shipped.results.testsThat('passed'));
  const { results, testOutput } = shipped;
  // A rerun that no failure explains, or that the solution has too, is part of the command.
  const reruns = results.counts.failed > 0 ? [...results.reruns].filter((id) => !solved?.results.tests.has(id)) : [];
  const passesByTests = results.runner === null ? !results.cutShort : isComplete(shipped) && passed.size > 0;
  return {
    counts: shipped.counts,
    passes: exitedWell(shipped) && !shipped.startupFailure && passesByTests && results.counts.failed === 0,
    runner: results.runner ?? solved?.results.runner ?? null,
    complete: isComplete(best),
    passed: [...passed],
    failed: [...required].filter((id) => !passed.has(id)),
    unreached: isComplete(best) ? [] : results.testsThat('unreported'),
    reruns: reruns.length > 0 ? reruns : undefined,
    optional: [...new Set(attempts.flatMap((one) => one.results.testsThat('skipped')))].filter(
      (id) => !required.has(id),
    ),
    unlisted_files: best.results.filesThat('broken').filter((file) => tree.has(file) && declaresTests(tree, file)),
    idle_files: best.results.filesThat('empty', 'skipped'),
    // Stored baselines have this key for runner tampering.
    oddities: [...new Set(attempts.flatMap((one) => [...one.results.runnerTampering]))],
    test_output: testOutput.length > 0 ? testOutput : undefined,
  };
}

/** Whether other runs would say the same. A timeout counts as a hang only if the solution was far quicker. */
export function isRepeatable({ shipped, solved }: BaselineRuns): boolean {
  const endedCleanly = ({ ending }: Attempt): boolean => ending.stop === 'exited' && ending.warnings.length === 0;
  if (solved && !endedCleanly(solved)) return false;
  const hangs =
    shipped.ending.stop === 'timeout' && !!solved && isComplete(solved) && solved.durationMs < shipped.durationMs / 4;
  return endedCleanly(shipped) || hangs;
}
