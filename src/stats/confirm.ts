import type { Comparison, Confirmation, Decision, FlipTest, TaskChange } from '../record/summary.js';
import { stratifiedTest } from './exact.js';
import { type Pair, rateOf } from './intervals.js';

// The first test and the confirmation share the 5% chance of a false alarm.
export const FIRST_LEVEL = 0.04;
const CONFIRMATION_LEVEL = 0.01;

type First = Pick<Comparison, 'outcome' | 'flipped'>;

function directionOf({ difference }: TaskChange): 'better' | 'worse' {
  return difference > 0 ? 'better' : 'worse';
}

/** A flip that agrees with what the first test found needs no more trials. */
export function flipsToConfirm({ outcome, flipped }: First): TaskChange[] {
  return flipped.filter((flip) => directionOf(flip) !== outcome);
}

/** Fisher's exact test that `a` passes more often than `b`. It is exact below a half, which is all that we need. */
function fallTest(pair: Pair): number {
  return rateOf(pair.a) > rateOf(pair.b) ? stratifiedTest([pair]) / 2 : 1;
}

/** Enough to confirm a flip in spite of one odd trial. */
function freshRepeat(level: number, fewest: number): number {
  for (let trials = fewest; ; trials++) {
    if (fallTest({ a: { passed: trials, trials }, b: { passed: 1, trials } }) <= level) return trials;
  }
}

function testFlip(flip: TaskChange, { a, b }: Pair, repeat: number, level: number): FlipTest {
  const direction = directionOf(flip);
  const [high, low] = direction === 'worse' ? [a, b] : [b, a];
  const p_value = fallTest({ a: high, b: low });
  // What it would be if every missing trial agreed with the flip.
  const atBest = fallTest({
    a: { passed: high.passed + repeat - high.trials, trials: repeat },
    b: { passed: low.passed, trials: repeat },
  });
  const outcome = p_value <= level ? direction : atBest <= level ? 'unsettled' : 'not_confirmed';
  return { fixture: flip.fixture, vars: flip.vars, a, b, p_value, outcome };
}

/**
 * Tests each flip on fresh trials alone: the first ones were picked for looking different, so they prove nothing.
 * `usual` is the suites' own number of repeats. Which trials are needed depends only on that and on `first`.
 */
export function confirm(
  first: First,
  usual: number,
  freshScores: (flip: TaskChange, repeat: number) => Pair,
): { outcome: Decision['outcome']; confirmation: Confirmation } {
  const flips = flipsToConfirm(first);
  const level = CONFIRMATION_LEVEL / Math.max(1, flips.length);
  const repeat = freshRepeat(level, usual);
  const fixtures = flips.map((flip) => testFlip(flip, freshScores(flip, repeat), repeat, level));
  const found = [first, ...fixtures].map(({ outcome }) => outcome);
  return {
    // A gain elsewhere does not make up for a fixture that broke.
    outcome: (['worse', 'better'] as const).find((one) => found.includes(one)) ?? 'inconclusive',
    confirmation: { first_outcome: first.outcome, repeat, level, fixtures },
  };
}
