import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { lines } from '../../unit/verify/trees.js';
import { lab } from './lab.js';

const { trial, folder } = lab('dogfood-runners:local');
const masker = new Masker({ KEY: 'made-up-key' });

const PYTHON = {
  'calc.py': 'def add(a, b):\n    raise ValueError("no made-up-key")\n',
  'tests/test_a.py': lines(
    'import unittest, calc',
    'class T(unittest.TestCase):',
    '    def test_asserts(self): self.assertEqual(-1, 5)',
    '    def test_throws(self): calc.add(2, 3)',
  ),
  'tests/test_b.py': 'from calc import absent\n',
};
const script = (head: string) => ({
  'package.json': '{}',
  'calc.js': 'exports.add = () => { throw new Error("no made-up-key"); };\n',
  'test/a.test.js': lines(head, "it('asserts', () => assert.strictEqual(-1, 5));", "it('throws', () => add(2, 3));"),
  'test/b.test.js': 'absent();\n',
});
const CJS = "const assert = require('node:assert'), { add } = require('../calc.js');";
const NODE = script(`${CJS} const { it } = require('node:test');`);
const VITEST = script("import { it } from 'vitest'; import assert from 'assert'; import { add } from '../calc.js';");

const ofPython = (asserts: string, throws: string) => ({
  'tests/test_b.py': /^ImportError: cannot import name 'absent'.*\n {4}at tests\/test_b.py:1$/,
  [asserts]: /^AssertionError: -1 != 5\n {4}at test_asserts \(tests\/test_a.py:3\)$/,
  [throws]: /^ValueError: no \[masked KEY\]\n {4}at add \(calc.py:2\)\n {4}at test_throws \(tests\/test_a.py:4\)$/,
});
const OF_SCRIPT = {
  'test/b.test.js': /^ReferenceError: absent is not defined\n.*test\/b.test.js:1/s,
  'test/a.test.js > asserts': /^(?:AssertionError|assert).*-1.*\n {4}at .*test\/a.test.js:2:/s,
  'test/a.test.js > throws': /^Error: no \[masked KEY\]\n {4}at .*calc.js:1:.*\n {4}at .*test\/a.test.js:3:\d+\)?$/,
};

test.each([
  ['python3 -m unittest discover -s tests', PYTHON, ofPython('test_a.T.test_asserts', 'test_a.T.test_throws')],
  [
    'python3 -m pytest --color=yes --continue-on-collection-errors',
    PYTHON,
    ofPython('tests/test_a.py::T::test_asserts', 'tests/test_a.py::T::test_throws'),
  ],
  ['node --test', NODE, OF_SCRIPT],
  ['jest --colors', script(CJS), OF_SCRIPT],
  ['vitest run', VITEST, OF_SCRIPT],
])('%s says why each test failed, and why a file did not load', async (command, files, expected) => {
  const { failures = [] } = await trial({ command, files }, { masker }).after({});
  expect(failures.map(({ id }) => id).sort()).toEqual(Object.keys(expected).sort());
  for (const { id, message } of failures) expect(message).toMatch(expected[id]);
});

test.each([
  ['r.tap', 'node --test --test-reporter=tap >r.tap', NODE],
  ['r.xml', 'python3 -m pytest --junitxml=r.xml tests/test_a.py', PYTHON],
])('the report %s gives the messages, and is kept, masked', async (report, command, files) => {
  const { failures = [] } = await trial({ command, report, files }, { masker }).after({}, join(folder, 'tests.log'));
  expect(failures.find(({ id }) => id.endsWith('throws'))?.message).toMatch(/^.*no \[masked KEY\]\n.*calc\.\w+:\d/s);
  const kept = readFileSync(join(folder, `tests-report${report.slice(1)}`), 'utf8');
  expect(kept).toContain('no [masked KEY]');
  expect(kept).not.toContain('made-up-key');
});

test("a hidden test's message is in the record, and not in what the subject may be told", async () => {
  const hidden = { 'tests/test_b.py': PYTHON['tests/test_a.py'].replace('-1, 5', '-1, 987654') };
  const files = { ...PYTHON, 'tests/test_b.py': null };
  const { failures, visible } = await trial({ command: 'python3 -m unittest discover -s tests', files, hidden }).after(
    {},
  );
  expect(JSON.stringify(failures)).toContain('987654');
  expect(visible).toEqual({ passed: 0, total: 2, failing: ['test_a.T.test_asserts', 'test_a.T.test_throws'] });
});
