import type { Interval } from '../record/suite/summary.js';
import { mean, sum } from './basics.js';

/** Every interval here is a two-sided 95% one. */
const Z = 1.959963984540054;

/** Passes among at least one judged trial. */
export interface Score {
  passed: number;
  trials: number;
}

/** How two builds did on the same task. */
export interface Pair {
  a: Score;
  b: Score;
}

/** B's pass rate less A's. */
export interface Estimate {
  difference: number;
  interval: Interval;
}

export function rateOf({ passed, trials }: Score): number {
  return passed / trials;
}

/** Wilson's score interval, which stays honest at 0 of 5 and at 5 of 5. */
export function wilson({ passed, trials }: Score): Interval {
  const centre = (passed + Z ** 2 / 2) / (trials + Z ** 2);
  const margin = (Z * Math.sqrt((passed * (trials - passed)) / trials + Z ** 2 / 4)) / (trials + Z ** 2);
  return [passed === 0 ? 0 : centre - margin, passed === trials ? 1 : centre + margin];
}

/** The 97.5% point of Student's t, by its Cornish-Fisher series: good to three decimals from 5 degrees of freedom. */
export function studentT(degrees: number): number {
  const terms = [
    Z,
    (Z ** 3 + Z) / 4,
    (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / 96,
    (3 * Z ** 7 + 19 * Z ** 5 + 17 * Z ** 3 - 15 * Z) / 384,
    (79 * Z ** 9 + 776 * Z ** 7 + 1482 * Z ** 5 - 1920 * Z ** 3 - 945 * Z) / 92160,
  ];
  return sum(terms.map((term, power) => term / degrees ** power));
}

/** One side's pass rate over weighted tasks, and how far its Wilson interval reaches on either side. */
function pooled(scores: readonly (Score & { weight: number })[]): { rate: number; below: number; above: number } {
  const total = sum(scores.map(({ weight }) => weight));
  const rate = sum(scores.map((score) => score.weight * rateOf(score))) / total;
  const trials = total ** 2 / sum(scores.map((score) => score.weight ** 2 / score.trials));
  const [low, high] = wilson({ passed: rate * trials, trials });
  return { rate, below: rate - low, above: high - rate };
}

/** The difference on these very tasks: Newcombe's interval, with Mantel-Haenszel weights. */
export function differenceWithin(pairs: readonly Pair[]): Estimate {
  const weightOf = ({ a, b }: Pair): number => (a.trials * b.trials) / (a.trials + b.trials);
  const a = pooled(pairs.map((pair) => ({ ...pair.a, weight: weightOf(pair) })));
  const b = pooled(pairs.map((pair) => ({ ...pair.b, weight: weightOf(pair) })));
  const difference = b.rate - a.rate;
  return {
    difference,
    interval: [difference - Math.hypot(b.below, a.above), difference + Math.hypot(b.above, a.below)],
  };
}

/**
 * The difference on tasks like these: a t interval over the fixtures' own differences. Two imagined fixtures, one
 * better and one worse by a single trial (`step`), keep it from shrinking to a point when all the real ones agree.
 */
export function differenceAcross(differences: readonly number[], step: number): Estimate {
  const padded = [...differences, step, -step];
  const centre = mean(padded);
  const variance = sum(padded.map((value) => (value - centre) ** 2)) / (padded.length - 1);
  const margin = studentT(differences.length - 1) * Math.sqrt(variance / padded.length);
  const difference = mean(differences);
  const [low, high] = [Math.min(centre, difference) - margin, Math.max(centre, difference) + margin];
  return { difference, interval: [Math.max(-1, low), Math.min(1, high)] };
}
