import type { Comparison, Confirmation, Decision, FlipTest, TaskChange } from '../record/suite/summary.js';
import type { TaskId, Trial } from '../record/suite/trial.js';
import { sum } from './basics.js';
import { fallChances, fallTest } from './exact.js';
import { type Pair, rateOf } from './intervals.js';
import { scoreOf } from './tally.js';

// The test of all fixtures together and the tests of single flips share the 5% chance of a false alarm.
export const FIRST_LEVEL = 0.04;
export const FLIP_LEVEL = 0.01;

type First = Pick<Comparison, 'outcome' | 'flipped'>;

/** The trials that follow up flips. */
export interface FreshTrials {
  of(task: TaskId): Record<'a' | 'b', Trial[]>;
  /** A flip gets at least this many on each side. */
  fewest: number;
}

/** The majority changed sides, or went from all to half: one odd trial among many is not a flip. */
export function isFlip({ a, b }: Pair): boolean {
  return (rateOf(a) - 0.5) * (rateOf(b) - 0.5) < 0 || Math.abs(rateOf(b) - rateOf(a)) >= 0.5;
}

function directionOf({ difference }: TaskChange): 'better' | 'worse' {
  return difference > 0 ? 'better' : 'worse';
}

/** Only the flips that could change the outcome are worth more trials. Nothing changes `worse`. */
export function flipsToConfirm({ outcome, flipped }: First): TaskChange[] {
  return outcome === 'worse' ? [] : flipped.filter((flip) => directionOf(flip) !== outcome);
}

/**
 * The flips that the trials at hand prove to be falls. Each was picked from `all`, so it is charged the chance that
 * any task falls as far by luck. A task that always passes, or always fails, adds nothing to that chance.
 */
export function provedFalls(flipped: readonly TaskChange[], all: readonly Pair[]): TaskChange[] {
  const chances = all.map(fallChances);
  return flipped.filter((flip) => {
    // Equal chances may differ in their last bits.
    const own = fallTest(flip) * (1 + 1e-9);
    return sum(chances.map((some) => some.findLast((chance) => chance <= own) ?? 0)) <= FLIP_LEVEL;
  });
}

function levelFor(flips: number): number {
  return FLIP_LEVEL / Math.max(1, flips);
}

/** The fresh trials for each side of a flip: enough to confirm it in spite of one odd trial. */
export function freshRepeat(flips: number, fewest: number): number {
  for (let trials = fewest; ; trials++) {
    if (fallTest({ a: { passed: trials, trials }, b: { passed: 1, trials } }) <= levelFor(flips)) return trials;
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

/** Tests each flip on fresh trials alone: the first ones were picked for looking different. */
export function confirm(
  first: First,
  fresh: FreshTrials,
): { outcome: Decision['outcome']; confirmation: Confirmation } {
  const flips = flipsToConfirm(first);
  const [level, repeat] = [levelFor(flips.length), freshRepeat(flips.length, fresh.fewest)];
  const fixtures = flips.map((flip) => {
    const { a, b } = fresh.of(flip);
    return testFlip(flip, { a: scoreOf(a.slice(0, repeat)), b: scoreOf(b.slice(0, repeat)) }, repeat, level);
  });
  const found = [first, ...fixtures].map(({ outcome }) => outcome);
  return {
    // A gain elsewhere does not make up for a fixture that broke.
    outcome: (['worse', 'better'] as const).find((one) => found.includes(one)) ?? 'inconclusive',
    confirmation: { first_outcome: first.outcome, repeat, level, fixtures },
  };
}
