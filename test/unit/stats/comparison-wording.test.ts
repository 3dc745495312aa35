import { expect, test } from 'vitest';
import { spendingOf } from '../../../src/record/suite/paid.js';
import { compareSides } from '../../../src/stats/compare.js';
import {
  comparisonFigures,
  leadLines,
  outcomeOf,
  sideRows,
  standingText,
} from '../../../src/stats/comparison-wording.js';
import { sequential } from '../../../src/suite/schedules/sequential.js';
import { compared, many } from './sides.js';

const steady = many(6, '+');

test('the first lines say what to do, what broke, both rates and what was paid', () => {
  const sides = compared([{ f: '+' }, { f: '-' }]);
  const comparison = compareSides(...sides);
  expect([outcomeOf(comparison), ...leadLines(comparison, spendingOf(sides), (names) => `<${names}>`)]).toEqual([
    'B is worse than A',
    'Hold B back, and look at what it broke.',
    'B broke <f (4/4 to 0/4)>.',
    'A passed 100% and B 0%, in 4 pairs of trials on 1 fixture.',
    'Paid for 8 trials. The full design has 10 trials.',
  ]);
});

test('the same requests in too few trials do not clear B, and the advice says why', () => {
  const [a, b] = compared([many(3, '+'), many(3, '+')]);
  const runs = b.runs.map((trial) => ({ ...trial, reused: { of: 'run', served: 1, diverged_at: null } }));
  expect(leadLines(compareSides(a, { ...b, runs }))[0]).toMatch(/same requests as A, but 15 pairs .* raise --repeat/);
});

test('no interval is shown that reaches past the margin of a cleared B', () => {
  const [rate] = comparisonFigures(compareSides(...compared([steady, steady])));
  expect(rate.detail).toBe('above -10, with 95% confidence');
});

test('an interval that spans zero says what made B worse', () => {
  const [rate] = comparisonFigures(
    compareSides(
      ...compared([
        { ...steady, f: '+' },
        { ...steady, f: '-' },
      ]),
    ),
  );
  expect(rate.detail).toMatch(/ to \+\d+; a broken fixture decided/);
});

test('more paid trials than the design has are explained', () => {
  const sides = compared([steady, steady]);
  const spending = { ...spendingOf(sides), full_trials: 4 };
  expect(leadLines(compareSides(...sides), spending).at(-1)).toMatch(/has 4 trials, without follow-ups and retries/);
});

test('a third side is called C, and has its own row', () => {
  const [a, ...others] = compared([steady, steady, many(6, '-')]);
  const comparisons = others.map((side) => compareSides(a, side));
  expect([outcomeOf(comparisons[1]), comparisons[1].gate.reason.message[0]]).toEqual(['C is worse than A', 'C']);
  expect(sideRows(comparisons).map((row) => [row[0], row.at(-1)])).toEqual([
    ['Side', 'Outcome'],
    ['A', ''],
    ['B', 'inconclusive'],
    ['C', 'worse'],
  ]);
});

test("A's time is from all the trials of its row, and a figure from fewer says so", () => {
  const [a, b, c] = compared([steady, steady, many(6, '-')]);
  const runs = b.runs.map((trial) => ({ ...trial, reused: { of: 'run', served: 1, diverged_at: null } }));
  const slow = { ...a, runs: a.runs.map((trial) => ({ ...trial, duration_ms: trial.fixture === 'f0' ? 7000 : 1000 })) };
  const timed = b.runs.find(({ fixture }) => fixture === 'f0');
  const ofB = compareSides(slow, { ...b, runs: runs.with(b.runs.indexOf(timed), timed) });
  const [header, ...rows] = sideRows([ofB, compareSides(slow, c)]);
  expect(rows.slice(0, 2).map((row) => [row[1], row[header.indexOf('Time')]])).toEqual([
    ['30', expect.stringMatching(/^2s \(.*\)$/)],
    ['30', '2s in 1 trial'],
  ]);
  expect(comparisonFigures(ofB)[1].detail).toBe('7s → 2s a trial, on 1 of 6 fixtures');
});

test('a fixture that was followed up has the scores of the table first', () => {
  const sides = compared([{ f: '+++' }, { f: '-' }], { repeat: 3, storedA: true });
  expect(leadLines(compareSides(...sides))[1]).toMatch(/B broke f \(3\/3 to 0\/3; in all, 3\/3 to 0\/\d+\)\.$/);
});

test('the advice is to store A again only if its repeats are used up', () => {
  const adviceAt = (repeat) =>
    leadLines(compareSides(...compared([{ f: '+++++' }, { f: '+' }], { repeat, storedA: true })))[0];
  for (const repeat of [5, 8]) expect(adviceAt(repeat)).toMatch(/^A has only 5 repeats\. To decide, store A again/);
  expect(adviceAt(3)).toBe('To decide, add fixtures, or raise --repeat or --margin.');
});

test('the standing grows with the evidence, and is the whole way only at the decision', () => {
  const sides = compared([steady, steady]);
  const after = (repeats) => {
    const cut = sides.map((side) => ({ ...side, runs: side.runs.filter(({ repeat }) => repeat <= repeats) }));
    return standingText(sequential.standing({ sides: cut, pending: [] })[0]);
  };
  expect([0, 2, 5].map(after)).toEqual([
    '0% of the way to not worse',
    expect.stringMatching(/^4\d% of the way to not worse/),
    'is not worse',
  ]);
});
