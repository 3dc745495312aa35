// For a control run: does a task with its own solution, in the tests' container and just before the tests.
import { shellQuote } from '../../core/text/format.js';
import type { Grader } from '../../record/run/grader.js';
import { EMPTY_TREE, nestTree, overlay, type Tree } from '../../tree/tree.js';
import type { TestTrees } from '../restore/restorer.js';
import { filesFor, roundsUpTo } from './layout.js';
import { ACTIVATE_CONDA, prepareStep, startEntrypoint } from './setup.js';

/** The file among the hooks which says that every solve.sh succeeded. */
export const SOLVED = 'solved';

/** What comes before a test script. `files` go among the hooks, whose folder `script` finds in `$1`. */
export interface Prelude {
  files: Tree;
  script: string;
}

export const NO_PRELUDE: Prelude = { files: EMPTY_TREE, script: '' };

export function hasSolveScripts(grader: Grader, trees: TestTrees, lastRound = Infinity): boolean {
  return roundsUpTo(grader, lastRound).every((round) => filesFor('solution', grader, trees, round).has('solve.sh'));
}

function solveStep(grader: Grader, trees: TestTrees, round: number): Prelude {
  const [workdir, solution] = [filesFor('workdir', grader, trees, round), filesFor('solution', grader, trees, round)];
  const lines = [
    ...(workdir.size > 0 ? [`cp -R "$1/workdir-${round}/." . || exit`] : []),
    ...prepareStep(grader, round, workdir),
    `cp -R "$1/solution-${round}/." /solution/ && bash /solution/solve.sh || exit`,
  ];
  const files = overlay(nestTree(`workdir-${round}`, workdir), nestTree(`solution-${round}`, solution));
  return { files, script: lines.join('\n') };
}

/** Solves every step up to that of `lastRound`. Its output is dropped, as it could be taken for the tests'. */
export function solveFirst(grader: Grader, trees: TestTrees, lastRound: number, entrypoint: string[]): Prelude {
  const steps = roundsUpTo(grader, lastRound).map((round) => solveStep(grader, trees, round));
  const lines = [
    ...(grader.kind === 'swe-bench' ? [ACTIVATE_CONDA] : startEntrypoint(grader, entrypoint)),
    ...steps.map(({ script }) => script),
    `: >"$1/${SOLVED}"`,
  ];
  return {
    files: steps.map(({ files }) => files).reduce(overlay),
    script: `sh -c ${shellQuote(lines.join('\n'))} sh "$1" >/dev/null 2>&1 </dev/null || exit\n`,
  };
}
