import type { Decision, Interval } from '../record/suite/summary.js';
import { mean } from './basics.js';
import { signFlipTest, stratifiedTest } from './exact.js';
import { differenceAcross, differenceWithin, type Pair, rateOf } from './intervals.js';

export const SIGNIFICANCE = 0.05;
/** Five fixtures that all move one way still give p = 2/32, so with fewer than six a paired test can find nothing. */
const ENOUGH_FIXTURES = 6;

/** The test is exact and the interval is not, so the test says on which side of zero the interval lies. */
function agreeingWith(outcome: Decision['outcome'], [low, high]: Interval): Interval {
  if (outcome === 'better') return [Math.max(low, 0), high];
  if (outcome === 'worse') return [low, Math.min(high, 0)];
  return [Math.min(low, 0), Math.max(high, 0)];
}

/**
 * Is B better than A? A fixture brings one pair for each value of the matrix, and still counts once.
 * The `count` of fixtures chooses the test.
 */
export function decide(
  fixtures: readonly (readonly Pair[])[],
  level = SIGNIFICANCE,
  count = fixtures.length,
): Decision {
  const pairs = fixtures.flat();
  const paired = count >= ENOUGH_FIXTURES;
  const differences = fixtures.map((some) => mean(some.map(({ a, b }) => rateOf(b) - rateOf(a))));
  const step = mean(pairs.map(({ a, b }) => 1 / Math.min(a.trials, b.trials)));
  const { difference, interval } = paired ? differenceAcross(differences, step) : differenceWithin(pairs);
  const trials_p_value = stratifiedTest(pairs);
  const p_value = paired ? signFlipTest(differences) : trials_p_value;
  const outcome = p_value > level ? 'inconclusive' : difference > 0 ? 'better' : 'worse';
  return {
    outcome,
    test: paired ? 'paired-fixtures' : 'exact-trials',
    p_value,
    trials_p_value,
    difference,
    interval: agreeingWith(outcome, interval),
  };
}
