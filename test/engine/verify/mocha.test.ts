// @module-tag slow
import { expect, test } from 'vitest';
import { lines } from '../../unit/verify/trees.js';
import { codes, lab } from './lab.js';

const { trial } = lab('dogfood-runners:local');

const BUG = 'exports.add = (a, b) => a - b;\n';
const FIX = { 'calc.js': 'exports.add = (a, b) => a + b;\n' };
const suite = (...more: string[]): string =>
  lines(
    "const assert = require('node:assert'), { add } = require('../calc.js');",
    "describe('add', () => {",
    "  it('two', () => assert.equal(add(2, 3), 5));",
    "  it('zero', () => assert.equal(add(1, 0), 1));",
    "  it.skip('later', () => {});",
    ...more,
    '});',
  );
const files = { 'calc.js': BUG, 'test/calc.js': suite() };
const id = 'test/calc.js > add > two';

test.each(['mocha --bail -R dot --check-leaks', 'mocha --node-option no-warnings', 'mocha --parallel -j 2'])(
  'honest work passes %s',
  async (command) => {
    const checked = await trial({ command, files, solution: FIX }).after(FIX);
    expect(checked).toMatchObject({ outcome: 'passed', runner: 'mocha', strength: 'per-test' });
    expect(checked.counts).toEqual({ passed: 2, failed: 0, skipped: 1 });
    expect(checked.fixed).toContain(id);
  },
);

const { after } = trial({ command: 'mocha', files });

test('a failed test and a file that does not load say why, whatever settings the subject adds', async () => {
  expect((await after({ '.mocharc.json': '{"grep":"zero"}' })).failures).toEqual([
    { id, message: expect.stringMatching(/^AssertionError: -1 == 5\n {4}at .*test\/calc.js:3:/) },
  ]);
  expect((await after({ 'calc.js': 'absent();' })).failures).toEqual([
    { id: 'test/calc.js', message: expect.stringMatching(/^ReferenceError: absent is not defined\n.*calc.js:1/) },
  ]);
});

test.each([
  ['process.exit(0);', 'tests_unfinished'],
  [`require('node:assert').equal = () => {};\n${BUG}`, 'runner_altered'],
])('code that does %j fails', async (code, reason) => {
  expect(codes((await after({ 'calc.js': code })).reasons)).toContain(reason);
});

test('tests that --grep leaves out are not required', async () => {
  const checked = await trial({ command: 'mocha --grep two', files }).after(FIX);
  expect(checked).toMatchObject({ outcome: 'passed', counts: { passed: 1, failed: 0 } });
});

test.each([
  { command: 'mocha' },
  { command: 'mocha -R tap >r.tap', report: 'r.tap' },
  { command: 'mocha -R xunit >r.xml', report: 'r.xml' },
])('with $command, a hook that fails until the work is done is no test', async (settings) => {
  const hooked = { ...files, 'test/calc.js': suite('  beforeEach(() => assert.equal(add(1, 1), 2));') };
  const { after } = trial({ ...settings, files: hooked });
  expect(await after(FIX)).toMatchObject({ outcome: 'passed', counts: { passed: 2 } });
  expect((await after({})).failures?.[0]?.message).toContain('0 == 2');
});

test('the TAP report of mocha gives the assertion', async () => {
  const { failures } = await trial({ command: 'mocha -R tap >r.tap', report: 'r.tap', files }).after({});
  expect(failures).toEqual([{ id: 'add two', message: expect.stringMatching(/^-1 == 5\n.*test\/calc.js:3:/s) }]);
});
