import type { Score } from './intervals.js';

/** The chance that `k` trials, drawn without replacement, all come from a given `some` of them. */
function allAmong(some: number, trials: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, some - drawn) / (trials - drawn);
  return chance;
}

/** pass@k, unbiased: the chance that at least one of `k` tries passes. Needs `k` trials or more. */
export function passAtK({ passed, trials }: Score, k: number): number {
  return 1 - allAmong(trials - passed, trials, k);
}

/** pass^k, unbiased: the chance that all of `k` tries pass. Needs `k` trials or more. */
export function passHatK({ passed, trials }: Score, k: number): number {
  return allAmong(passed, trials, k);
}
