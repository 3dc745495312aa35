import { compareSides } from '../../../src/stats/compare.js';
import { summarizeSuite } from '../../../src/stats/summarize.js';
import { runsOf, suiteRecord, trialsOf } from '../report/records.js';

const EMPTY = suiteRecord('', []);
const [TRIAL] = trialsOf(runsOf('', { f: '+' }, { usage: undefined }));
const error = (code) => ({ verdict: 'error', reason: { code, message: '' } });
const LOST = error('container_lost');

/** Each mark's runs. The last one counts. */
const MARKS = {
  '+': [{ verdict: 'passed' }],
  '-': [{ verdict: 'failed' }],
  U: [{ verdict: 'unverified' }],
  '?': [{ verdict: 'passed', unconfirmed: true }],
  E: [LOST],
  L: [error('runner_missing')],
  R: [LOST, LOST],
  r: [LOST, { verdict: 'passed' }],
};

export const ALIKE = 'same_build';
export const REPLAY = { replay: { of: 'recorded', on_divergence: 'continue', path: '' } };

export const many = (count, marks) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, marks]));

function runsIn(grid, firstRepeat) {
  const trials = Object.entries(grid).flatMap(([fixture, marks]) =>
    [...marks].map((mark, index) =>
      MARKS[mark].map((run) => ({ ...TRIAL, ...run, fixture, repeat: firstRepeat + index })),
    ),
  );
  return { runs: trials.map((runs) => runs.at(-1)), set_aside: trials.flatMap((runs) => runs.slice(0, -1)) };
}

/** A finished suite from a picture of its grid, such as `{ sums: '++-E' }`. */
export function sideOf(id, grid, overrides = {}) {
  const trials = runsIn(grid, 1);
  const fixtures = Object.keys(grid).map((name) => ({ name, path: name, digest: 'sha256:f' }));
  const repeat = Math.max(...Object.values(grid).map(({ length }) => length));
  const suite = { ...EMPTY, id, fixtures, repeat, planned: trials.runs.length, ...trials, ...overrides };
  return Object.defineProperty(suite, 'summary', { get: () => summarizeSuite(suite) });
}

/** Both sides with the fresh trials that their flips ask for. `marksOf(side, fixture, count)` gives at least so many. */
export function followedUp(a, b, marksOf) {
  const withFresh = (suite, { runs = [], set_aside = [] } = {}) =>
    Object.assign(suite, {
      set_aside: [...suite.set_aside, ...set_aside],
      confirmation: { pair: { a: a.id, b: b.id }, planned: runs.length, runs },
    });
  const { fixtures = [], repeat } = compareSides(withFresh(a), withFresh(b))?.confirmation ?? {};
  return [a, b].map((suite, side) => {
    const rows = fixtures.map(({ fixture }) => [fixture, marksOf(side, fixture, repeat).slice(0, repeat)]);
    return withFresh(suite, runsIn(Object.fromEntries(rows), suite.repeat + 1));
  });
}
