import type { SuiteRecord } from '../record/suite/suite.js';
import type { Summary, TaskTally } from '../record/suite/summary.js';
import { type Trial, taskKey, varsKey } from '../record/suite/trial.js';
import { groupBy, mean } from './basics.js';
import { caveatsOf } from './caveats.js';
import type { Score } from './intervals.js';
import { passAtK, passHatK } from './pass-k.js';
import { tally, totalUsage } from './tally.js';

const USUAL_KS = [1, 2, 3, 4, 5, 10, 20, 50, 100];

/** The mean over the tasks, for each k that every one of them has the trials for. */
function byK(tasks: readonly Score[], estimate: (score: Score, k: number) => number): Record<string, number> {
  const scores = tasks.filter(({ trials }) => trials > 0);
  if (scores.length === 0) return {};
  const most = scores.reduce((fewest, { trials }) => Math.min(fewest, trials), Infinity);
  const ks = [...USUAL_KS.filter((k) => k < most), most];
  return Object.fromEntries(ks.map((k) => [k, mean(scores.map((score) => estimate(score, k)))]));
}

function tallyTask(trials: [Trial, ...Trial[]]): TaskTally {
  const [{ fixture, vars }] = trials;
  const figures = tally(trials);
  return { fixture, vars, ...figures, flaky: figures.passed > 0 && figures.passed < figures.trials };
}

/** Runs that were set aside, and fresh trials, count towards nothing but the total usage: they were paid for. */
export function summarize(
  trials: readonly Trial[],
  setAside: readonly Trial[] = [],
  fresh: readonly Trial[] = [],
): Summary {
  const fixtures = [...groupBy(trials, taskKey).values()].map(tallyTask);
  const variants = [...groupBy(trials, ({ vars }) => varsKey(vars)).values()];
  return {
    ...tally(trials),
    usage: totalUsage([...trials, ...[...setAside, ...fresh].filter(({ usage }) => usage)]),
    pass_at_k: byK(fixtures, passAtK),
    pass_hat_k: byK(fixtures, passHatK),
    flaky: [...new Set(fixtures.filter(({ flaky }) => flaky).map(({ fixture }) => fixture))],
    fixtures,
    variants: variants.length > 1 ? variants.map((some) => ({ vars: some[0].vars, ...tally(some) })) : [],
    caveats: caveatsOf(trials, setAside),
  };
}

export function summarizeSuite({ runs, set_aside, confirmation }: SuiteRecord): Summary {
  return summarize(runs, set_aside, confirmation?.runs);
}
