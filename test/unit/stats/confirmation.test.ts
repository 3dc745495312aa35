import { describe, expect, test } from 'vitest';
import { compareSides } from '../../../src/stats/compare.js';
import { runsOf, suiteRecord, trialsOf } from '../report/records.js';
import { seeded } from './random.js';
import { followedUp, sideOf as gridSide } from './sides.js';

const PAIR = { a: 'a', b: 'b' };
const EMPTY = suiteRecord('', []);

function sideOf(id, repeat, runs, fresh = []) {
  return { ...EMPTY, id, repeat, runs, confirmation: { pair: PAIR, planned: 0, runs: fresh } };
}

/** The whole procedure, as `compare` goes through it. `rates` has A's and B's for each fixture. */
function outcomeOf(rates, repeat, random, { errorRate = 0, followUp = true }) {
  const markAt = (rate) => (errorRate && random() < errorRate ? retried(rate) : random() < rate ? '+' : '-');
  const retried = (rate) => (random() < errorRate ? 'R' : random() < rate ? 'r' : '-');
  const draw = (side, fixture, count) => Array.from({ length: count }, () => markAt(rates[fixture][side])).join('');
  const sides = ['a', 'b'].map((id, side) =>
    gridSide(id, Object.fromEntries(Object.keys(rates).map((fixture) => [fixture, draw(side, fixture, repeat)]))),
  );
  return compareSides(...(followUp ? followedUp(...sides, draw) : sides))?.outcome ?? 'inconclusive';
}

function share(experiments, repeat, ratesOf, fits, how = {}) {
  const random = seeded(experiments + repeat);
  const outcomes = Array.from({ length: experiments }, () => outcomeOf(ratesOf(random), repeat, random, how));
  return outcomes.filter(fits).length / experiments;
}

const equal = (count, rate) => (random) =>
  Array.from({ length: count }, () => Array(2).fill(rate === 'mixed' ? random() : rate));

describe.each([1, 3, 5])('the whole procedure, with %i repeats', { tags: 'slow' }, (repeat) => {
  test.each([
    [3, 0.5],
    [20, 0.5],
    [20, 0.8],
    [20, 'mixed'],
    [50, 0.95],
    [50, 0.5],
  ])('calls equal builds different at most one time in twenty: %i fixtures at %s', (count, rate) => {
    expect(share(400, repeat, equal(count, rate), (outcome) => outcome !== 'inconclusive')).toBeLessThanOrEqual(0.05);
  });

  test.each([{ errorRate: 0.1 }, { followUp: false }])('does so too with %j', (how) => {
    const different = share(1000, repeat, equal(12, 0.5), (outcome) => outcome !== 'inconclusive', how);
    expect(different).toBeLessThanOrEqual(0.05);
  });

  test.each([1, 0.8, 0.5])('catches one broken fixture among 19 that pass at %s', (rate) => {
    const rates = (random) => [[1, 0], ...equal(19, rate)(random)];
    expect(share(100, repeat, rates, (outcome) => outcome === 'worse')).toBeGreaterThanOrEqual(0.95);
  });
});

describe('one flip among many', () => {
  const steady = Object.fromEntries([...'123456'].map((name) => [name, '++']));
  const trials = (grid) => trialsOf(runsOf('', grid));
  const [a, b] = [trials({ ...steady, f: '++' }), trials({ ...steady, f: '--' })];
  const sides = (ofA, ofB) => [sideOf('a', 2, a, trials({ f: ofA })), sideOf('b', 2, b, trials({ f: ofB }))];

  test.each([
    ['++++++', '------', 'worse', 'worse'],
    ['++++++', '--+---', 'worse', 'worse'],
    ['++++++', '-+-+--', 'not_confirmed', 'inconclusive'],
    ['------', '++++++', 'not_confirmed', 'inconclusive'],
    ['++++++', 'EEEEE-', 'unsettled', 'inconclusive'],
    ['++++++', 'E+++++', 'not_confirmed', 'inconclusive'],
  ])('with fresh trials %s and %s is %s', (ofA, ofB, flip, outcome) => {
    const comparison = compareSides(...sides(ofA, ofB));
    expect(comparison).toMatchObject({ outcome, confirmation: { repeat: 6, fixtures: [{ outcome: flip }] } });
    expect(comparison.difference).toBeCloseTo(-1 / 7);
  });

  test('is better the other way round, and inconclusive without a confirmation', () => {
    expect(compareSides(...sides('++++++', '------').reverse()).outcome).toBe('better');
    const plain = compareSides(...sides('', '').map((side) => ({ ...side, confirmation: undefined })));
    expect([plain.outcome, plain.confirmation]).toEqual(['inconclusive', undefined]);
  });
});
