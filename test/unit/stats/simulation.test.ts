import { expect, test } from 'vitest';
import type { Decision } from '../../../src/record/suite/summary.js';
import { decide } from '../../../src/stats/decide.js';
import type { Score } from '../../../src/stats/intervals.js';
import { seeded } from './random.js';

const EXPERIMENTS = 1500;

interface World {
  fixtures: number;
  repeat: number;
  /** The true pass rates of A and B on one fixture. */
  rates: (random: () => number) => [number, number];
  /** The share of B's trials that end in an error, and so are missing. */
  errors?: number;
}

function simulate({ fixtures, repeat, rates, errors = 0 }: World): Decision[] {
  const random = seeded(fixtures * 1000 + repeat);
  const draws = (count: number, chance: number): number =>
    Array.from({ length: count }).filter(() => random() < chance).length;
  const score = (trials: number, rate: number): Score => ({ trials, passed: draws(trials, rate) });
  return Array.from({ length: EXPERIMENTS }, () =>
    decide(
      Array.from({ length: fixtures }, () => {
        const [a, b] = rates(random);
        return [{ a: score(repeat, a), b: score(repeat - draws(repeat - 1, errors), b) }];
      }),
    ),
  );
}

function share(decisions: Decision[], fits: (decision: Decision) => boolean): number {
  return decisions.filter(fits).length / decisions.length;
}

const different = ({ outcome }: Decision): boolean => outcome !== 'inconclusive';
const equalAt = (rate: number): [number, number] => [rate, rate];

const SIZES = [
  [1, 5],
  [1, 30],
  [3, 10],
  [5, 3],
  [6, 5],
  [10, 10],
  [20, 1],
  [30, 3],
];

test.each(SIZES)(
  'equal builds differ at most one time in twenty: %i fixtures x %i',
  { tags: 'slow' },
  (fixtures, repeat) => {
    const rates: World['rates'] = (random) => equalAt(random());
    expect(share(simulate({ fixtures, repeat, rates }), different)).toBeLessThanOrEqual(0.05);
    expect(share(simulate({ fixtures, repeat, rates: () => equalAt(0.5) }), different)).toBeLessThanOrEqual(0.05);
  },
);

test('errors on one side do not make equal builds differ', () => {
  const decisions = simulate({
    fixtures: 12,
    repeat: 5,
    errors: 0.2,
    rates: (random) => equalAt(0.6 + 0.4 * random()),
  });
  expect(share(decisions, different)).toBeLessThanOrEqual(0.05);
});

test('builds that are equal overall, but each good at other fixtures, fool a test of the trials and not ours', () => {
  const decisions = simulate({ fixtures: 10, repeat: 10, rates: (random) => [random(), random()] });
  expect(share(decisions, ({ trials_p_value }) => trials_p_value <= 0.05)).toBeGreaterThan(0.15);
  expect(share(decisions, different)).toBeLessThanOrEqual(0.05);
});

test.each(SIZES)(
  'the interval covers the truth and agrees with the outcome: %i fixtures x %i',
  { tags: 'slow' },
  (fixtures, repeat) => {
    const rates: World['rates'] = (random) => {
      const rate = 0.3 + 0.7 * random();
      return [rate, rate - 0.3];
    };
    const decisions = simulate({ fixtures, repeat, rates });
    expect(share(decisions, ({ interval: [low, high] }) => low <= -0.3 && -0.3 <= high)).toBeGreaterThan(0.93);
    const agrees = ({ outcome, interval: [low, high] }: Decision): boolean =>
      ({ better: low >= 0, worse: high <= 0, inconclusive: low <= 0 && high >= 0 })[outcome];
    expect(share(decisions, agrees)).toBe(1);
  },
);

test.each([
  [1, 30],
  [4, 10],
  [12, 5],
])('a fall from 0.85 to 0.4 is found nine times in ten: %i fixtures x %i', (fixtures, repeat) => {
  const decisions = simulate({ fixtures, repeat, rates: () => [0.85, 0.4] });
  expect(share(decisions, ({ outcome }) => outcome === 'worse')).toBeGreaterThan(0.9);
});
