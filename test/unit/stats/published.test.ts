import { describe, expect, test } from 'vitest';
import { signFlipTest, stratifiedTest } from '../../../src/stats/exact.js';
import { differenceWithin, type Pair, studentT, wilson } from '../../../src/stats/intervals.js';
import { passAtK, passHatK } from '../../../src/stats/pass-k.js';

function pair(passedA: number, ofA: number, passedB: number, ofB: number): Pair {
  return { a: { passed: passedA, trials: ofA }, b: { passed: passedB, trials: ofB } };
}

function rounded(values: readonly number[]): number[] {
  return values.map((value) => Number(value.toFixed(4)));
}

describe('intervals', () => {
  test.each([
    [81, 263, 0.2553, 0.3662],
    [15, 148, 0.0624, 0.1605],
    [0, 20, 0, 0.1611],
    [1, 29, 0.0061, 0.1718],
  ])("Wilson for %i of %i is Newcombe's (1998) for a single proportion", (passed, trials, low, high) => {
    expect(rounded(wilson({ passed, trials }))).toEqual([low, high]);
  });

  test.each([
    [pair(48, 80, 56, 70), 0.0524, 0.3339],
    [pair(3, 10, 9, 10), 0.1705, 0.809],
    [pair(0, 29, 5, 56), -0.0381, 0.1926],
    [pair(0, 20, 0, 10), -0.1611, 0.2775],
    [pair(0, 20, 10, 10), 0.6791, 1],
  ])("the difference %j is Newcombe's (1998) method 10", (one, low, high) => {
    expect(rounded(differenceWithin([one]).interval)).toEqual([low, high]);
  });

  test.each([
    [5, 2.571],
    [10, 2.228],
    [30, 2.042],
  ])("Student's t with %i degrees of freedom is %d", (degrees, point) => {
    expect(studentT(degrees)).toBeCloseTo(point, 2);
  });
});

describe('exact tests', () => {
  test("Fisher's lady tasting tea", () => {
    expect(stratifiedTest([pair(1, 4, 3, 4)])).toBeCloseTo((2 * 17) / 70, 12);
    expect(stratifiedTest([pair(0, 4, 4, 4)])).toBeCloseTo(2 / 70, 12);
  });

  test("Fisher's criminal twins, with groups of unequal size", () => {
    expect(stratifiedTest([pair(2, 17, 10, 13)]) / 2).toBeCloseTo(0.000465, 6);
  });

  test("Mantel's rabbits and penicillin, in five strata", () => {
    const doses = [pair(0, 5, 0, 6), pair(0, 6, 3, 6), pair(2, 6, 6, 6), pair(6, 6, 5, 6), pair(5, 5, 2, 2)];
    expect(stratifiedTest(doses)).toBeCloseTo(0.03994, 5);
  });

  test("Darwin's maize, as Fisher counted it: 1,726 of 32,768", () => {
    const eighths = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48];
    expect(signFlipTest(eighths.map((difference) => difference / 84))).toBeCloseTo(1726 / 32768, 12);
  });

  test("with one trial a side, both are McNemar's exact test", () => {
    const pairs = [...Array(9).fill(pair(0, 1, 1, 1)), pair(1, 1, 0, 1), ...Array(30).fill(pair(1, 1, 1, 1))];
    expect(stratifiedTest(pairs)).toBeCloseTo(22 / 1024, 12);
    expect(signFlipTest(pairs.map(({ a, b }) => b.passed - a.passed))).toBeCloseTo(22 / 1024, 12);
  });

  test('no difference gives 1, and thousands of trials do not overflow', () => {
    expect(signFlipTest([0, 0, 0])).toBe(1);
    expect(stratifiedTest([pair(5, 5, 5, 5)])).toBe(1);
    expect(stratifiedTest([pair(1000, 2000, 1000, 2000)])).toBe(1);
    expect(stratifiedTest([pair(1000, 2000, 1100, 2000)])).toBeCloseTo(0.0017, 4);
  });
});

test('pass@k and pass^k are the shares among all the ways to draw k trials', () => {
  const score = { passed: 3, trials: 5 };
  expect(rounded([1, 2, 3].map((k) => passAtK(score, k)))).toEqual([3 / 5, 9 / 10, 1]);
  expect(rounded([1, 2, 3, 4].map((k) => passHatK(score, k)))).toEqual([3 / 5, 3 / 10, 1 / 10, 0]);
});
