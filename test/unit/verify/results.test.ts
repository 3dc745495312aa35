import { expect, test } from 'vitest';
import { readEvents } from '../../../src/verify/results/events.js';
import { readJunit } from '../../../src/verify/results/junit.js';
import { Results } from '../../../src/verify/results/results.js';
import { readTap } from '../../../src/verify/results/tap.js';
import { lines } from './trees.js';

function read(reader: typeof readTap, text: string): Results {
  const results = new Results();
  reader(text, results, () => undefined);
  return results;
}

test('a later pass never covers a failure of the same name', () => {
  const events = ['failed', 'passed'].map((status) => JSON.stringify({ test: 'a', status }));
  const results = read(readEvents, lines(...events, '{"test":"a #2","status":"passed"}', '{broken}', '{"test":7}'));
  expect(results.testsThat('failed')).toEqual(['a']);
  expect(results.counts).toEqual({ passed: 2, failed: 1, skipped: 0 });
});

test('each runner that begins must end', () => {
  const events = lines('{"pid":1,"begin":"jest"}', '{"pid":2,"begin":"jest"}', '{"pid":2,"end":"jest"}');
  expect(read(readEvents, events).cutShort).toMatch(/jest ended before/);
});

test('JUnit: an error is a failure, and a report that is cut off is refused', () => {
  const xml = `<testsuites><testsuite name="s"><testcase classname="s" name="a"/>
    <testcase name="b"><error/></testcase><testcase name="c"><skipped/></testcase></testsuite></testsuites>`;
  const statuses = [...read(readJunit, xml).tests].map(([id, { status }]) => `${id} ${status}`);
  expect(statuses).toEqual(['s > a passed', 's > b failed', 's > c skipped']);
  expect(() => read(readJunit, xml.slice(0, -5))).toThrow();
});

test('TAP: SKIP and TODO are skips', () => {
  const results = read(readTap, lines('1..4', 'ok 1 - a', 'not ok 2', 'ok 3 - c # SKIP', 'not ok 4 - d # TODO'));
  expect([results.counts, results.cutShort]).toEqual([{ passed: 1, failed: 1, skipped: 2 }, undefined]);
});

test.each(['1..2\nok 1\n', 'ok 1\n', '1..1\nok 1\nBail out!\n'])('TAP: %j is not whole', (text) => {
  expect(read(readTap, text).cutShort).toMatch(/stops short/);
});

test("JUnit: the entry that vitest makes for a suite's failed hook is no test", () => {
  const xml = `<testsuite name="a.js"><testcase name="add > two"><skipped/></testcase>
    <testcase name="add"><failure message="no set-up"/></testcase></testsuite>`;
  const { tests, fileMessages } = read(readJunit, xml);
  expect([[...tests.keys()], [...fileMessages]]).toEqual([['a.js > add > two'], [['a.js > add', 'no set-up\n']]]);
});

test('TAP: the entry that tape makes for an exception is no test', () => {
  const block = (operator: string): string => `  ---\n    operator: ${operator}\n  ...`;
  const results = read(readTap, lines('not ok 1 Error: no', block('error'), 'not ok 2 sums', block('equal'), '1..2'));
  expect([results.testsThat('failed'), results.filesThat('broken')]).toEqual([['sums'], ['Error: no']]);
});

test('a name is a rerun if an earlier start of the runner had it, and a second test if the same start did', () => {
  const [begin, a] = ['{"begin":"jest"}', '{"test":"a","status":"failed"}'];
  expect([...read(readEvents, lines(begin, a, a, begin, a)).reruns]).toEqual(['a #3']);
});
