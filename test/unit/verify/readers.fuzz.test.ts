import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { readCargo } from '../../../src/verify/results/cargo.js';
import { readEvents } from '../../../src/verify/results/events.js';
import { failuresOf, messagesOf } from '../../../src/verify/results/failures.js';
import { readGo } from '../../../src/verify/results/go.js';
import { Results } from '../../../src/verify/results/results.js';
import { lines } from './trees.js';

const SEEDED = { seed: 20, numRuns: 300 };
type Outcomes = [name: string, passes: boolean][];

const json = (objects: object[]): string => lines(...objects.map((object) => JSON.stringify(object)));

function hookEvents(outcomes: Outcomes): string {
  const tests = outcomes.map(([test, ok]) => ({ test, file: 'a', status: ok ? 'passed' : 'failed', message: 'why' }));
  return json([{ pid: 1, begin: 'mocha' }, ...tests, { pid: 1, end: 'mocha' }]);
}

function goEvents(outcomes: Outcomes): string {
  const events = [...outcomes, ['Sentinel', true]].flatMap(([Test, ok]) => [
    { Action: 'run', Test },
    { Action: 'output', Test, Output: `    why\n--- ${ok ? 'PASS' : 'FAIL'}: ${Test} (0.00s)\n` },
    { Action: ok ? 'pass' : 'fail', Test },
  ]);
  return json(events.map((event) => ({ ...event, Package: 'a' })));
}

function cargoOutput(outcomes: Outcomes): string {
  const failed = outcomes.filter(([, ok]) => !ok).map(([name]) => name);
  const details = failed.map((name) => `---- ${name} stdout ----\nthread '${name}' (7) panicked at a.rs:1:2:\nwhy\n`);
  return lines(
    'dogfood: cargo test\n     Running tests/a.rs (target/debug/deps/a-12ab)\n',
    `running ${outcomes.length} tests`,
    ...outcomes.map(([name, ok]) => `test ${name} ... ${ok ? 'ok' : 'FAILED'}`),
    ...(failed.length > 0 ? ['\nfailures:\n', ...details, 'failures:', ...failed.map((name) => `    ${name}`)] : []),
    `\ntest result: ok. ${outcomes.length - failed.length} passed; ${failed.length} failed; 0 ignored`,
  );
}

const outcomes = fc.uniqueArray(fc.tuple(fc.stringMatching(/^t\w{0,8}$/), fc.boolean()), {
  minLength: 1,
  selector: ([name]) => name,
});
const FIELDS = 'pid begin end test file status by message oddity module origin Action Package Test Output'.split(' ');
const word = fc.constantFrom('a', 'mocha', 'failed', 'broken', 'fail', 'run', '__proto__');
const oddEvent = fc.dictionary(fc.constantFrom(...FIELDS), fc.oneof(word, fc.jsonValue({ maxDepth: 1 })));
const noise = fc.oneof(
  fc.string({ unit: 'binary' }),
  oddEvent.map((event) => `\n${JSON.stringify(event)}\n`),
);

describe.each([
  { name: 'hook events', write: hookEvents, reader: readEvents },
  {
    name: 'go test',
    write: goEvents,
    reader: (text: string, results: Results) => readGo({ events: text, errors: text }, results, 'Sentinel'),
  },
  { name: 'cargo test', write: cargoOutput, reader: readCargo },
])('the reader of $name', ({ write, reader }) => {
  function read(text: string) {
    const results = new Results();
    reader(text, results);
    const messages = messagesOf(results, new Masker());
    return { results, failures: failuresOf(messages, [...messages.keys()]) };
  }

  test('reads back what ran', () => {
    const property = fc.property(outcomes, (ran) => {
      const { results, failures } = read(write(ran));
      const failed = ran.filter(([, ok]) => !ok).length;
      expect(results.counts).toEqual({ passed: ran.length - failed, failed, skipped: 0 });
      expect([results.cutShort, results.files.size]).toEqual([undefined, 0]);
      expect(failures.filter(({ message }) => message.startsWith('why')).length).toBeGreaterThanOrEqual(failed);
    });
    fc.assert(property, SEEDED);
  });

  test('never takes output that is cut off for a clean run that lacks the failure', () => {
    const property = fc.property(outcomes, fc.nat(), (ran, at) => {
      const text = write([...ran, ['last', false]]);
      const { results } = read(text.slice(0, at % text.length));
      const clean = !results.cutShort && results.filesThat('broken').length === 0 && results.counts.failed === 0;
      expect(clean && results.counts.passed > 0).toBe(false);
    });
    fc.assert(property, SEEDED);
  });

  test('gives bounded results for damaged output', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(40), noise), { maxLength: 6 });
    const property = fc.property(outcomes, damage, (ran, edits) => {
      const text = edits.reduce(
        (all, [at, lost, put]) => all.slice(0, at % (all.length + 1)) + put + all.slice((at % (all.length + 1)) + lost),
        write(ran),
      );
      const { results, failures } = read(text);
      expect(results.tests.size).toBeLessThanOrEqual(2 * ran.length + edits.length + 1);
      for (const { message } of failures) expect(message.length).toBeLessThanOrEqual(2600);
    });
    fc.assert(property, SEEDED);
  });

  // A pattern that is quadratic in any piece of the format would take minutes here.
  test('ends on output in which one piece is repeated at length', () => {
    const property = fc.property(fc.nat(), fc.integer({ min: 1, max: 12 }), (at, length) => {
      const text = write([['one', false]]);
      const start = at % text.length;
      const long = text.slice(start, start + length).repeat(300_000 / length);
      const { failures } = read(text.slice(0, start) + long + text.slice(start));
      expect(JSON.stringify(failures).length).toBeLessThan(2_000_000);
    });
    fc.assert(property, { ...SEEDED, numRuns: 30 });
  });
});
