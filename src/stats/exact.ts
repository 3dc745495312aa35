import { sum } from './basics.js';
import type { Pair } from './intervals.js';

// Exact tests. A two-sided one doubles its smaller tail, so that either wrong answer has a chance of 2.5% at most.

/** Every number of repeats up to ten divides this, so their differences become whole numbers without rounding. */
const GRID = 2520;

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}

/** The paired permutation test: were the builds equal, each fixture's difference could as well have the other sign. */
export function signFlipTest(differences: readonly number[]): number {
  const steps = differences.map((difference) => Math.round(Math.abs(difference) * GRID));
  const unit = steps.reduce(greatestDivisor, 0) || 1;
  const sizes = steps.map((step) => step / unit);
  const gains = sum(sizes.filter((_, index) => (differences[index] ?? 0) > 0));
  // chances[total] is the chance that the differences given a plus add up to that total.
  const chances = new Float64Array(Math.min(gains, sum(sizes) - gains) + 1);
  chances[0] = 1;
  for (const size of sizes.filter((one) => one > 0)) {
    for (let total = chances.length - 1; total >= 0; total--) {
      chances[total] = ((chances[total] ?? 0) + (total >= size ? (chances[total - size] ?? 0) : 0)) / 2;
    }
  }
  return Math.min(1, 2 * sum([...chances]));
}

/** The chance of each number of passes for B, were the pair's passes dealt out at random: the hypergeometric law. */
function dealtToB({ a, b }: Pair): number[] {
  const passes = a.passed + b.passed;
  const [fewest, most] = [Math.max(0, passes - a.trials), Math.min(passes, b.trials)];
  // Logarithms, because the ways to deal a thousand trials overflow a double.
  const logs = [0];
  for (let count = fewest; count < most; count++) {
    const ratio = ((passes - count) * (b.trials - count)) / ((count + 1) * (a.trials - passes + count + 1));
    logs.push((logs.at(-1) ?? 0) + Math.log(ratio));
  }
  const peak = logs.reduce((highest, log) => Math.max(highest, log));
  const ways = logs.map((log) => Math.exp(log - peak));
  const total = sum(ways);
  return [...new Array<number>(fewest).fill(0), ...ways.map((way) => way / total)];
}

function convolve(first: readonly number[], second: readonly number[]): number[] {
  const result = new Array<number>(first.length + second.length - 1).fill(0);
  for (const [i, p] of first.entries()) {
    for (const [j, q] of second.entries()) result[i + j] = (result[i + j] ?? 0) + p * q;
  }
  return result;
}

/** Fisher's exact test for one pair, and the exact Cochran-Mantel-Haenszel test for several. */
export function stratifiedTest(pairs: readonly Pair[]): number {
  const chances = pairs.map(dealtToB).reduce(convolve, [1]);
  const seen = sum(pairs.map(({ b }) => b.passed));
  return Math.min(1, 2 * sum(chances.slice(0, seen + 1)), 2 * sum(chances.slice(seen)));
}

/** For each number of passes, the chance that B gets no more than that by luck. */
export function fallChances(pair: Pair): number[] {
  let total = 0;
  return dealtToB(pair).map((chance) => {
    total += chance;
    return Math.min(1, total);
  });
}

/** Fisher's one-sided test that B passes less often than A. */
export function fallTest(pair: Pair): number {
  return fallChances(pair)[pair.b.passed] ?? 1;
}
