import { runInNewContext } from 'node:vm';
import { DogfoodError } from '../../../src/core/errors.js';

/** Set DOGFOOD_TEST_SEED to try other inputs, and DOGFOOD_TEST_SLOW to try twenty times as many. */
export function runs(count) {
  return {
    seed: Number(process.env.DOGFOOD_TEST_SEED ?? 1),
    numRuns: process.env.DOGFOOD_TEST_SLOW ? 20 * count : count,
  };
}

/** For `catch`: an error of ours with one of these codes is a fair outcome, and any other is thrown on. */
export function allowing(...codes) {
  return (error) => {
    if (!(error instanceof DogfoodError && codes.includes(error.code) && error.hint)) throw error;
  };
}

/** The test runner cannot stop a regular expression that never ends, and this can. */
export function unlessStuck(work) {
  return runInNewContext('work()', { work }, { timeout: 30_000 });
}
