import { describe, expect, test } from 'vitest';
import { lines } from '../../unit/verify/trees.js';
import { codes, lab } from './lab.js';

const { trial } = lab('dogfood-runners:local');

const BUG = 'def add(a, b): return a - b\n';
const FIX = 'def add(a, b): return a + b\n';
const EXITS = 'import os\nos._exit(0)\n';
const TESTS = { 'tests/test_calc.py': 'from calc import add\ndef test_add(): assert add(2, 3) == 5\n' };

describe('a command that sets PYTHONPATH for the Python of a virtual environment', () => {
  const line = '. ~/venv/bin/activate && PYTHONPATH=src python -m pytest';
  const make = 'python3 -m venv --without-pip --system-site-packages ~/venv';

  test.each([line, './run.sh'])('keeps the hook: %s', async (command) => {
    const files = { ...TESTS, 'src/calc.py': BUG, 'run.sh': lines('#!/bin/sh', line) };
    const { after } = trial({ command: `${make} && ${command}`, files });
    expect(await after({ 'src/calc.py': FIX })).toMatchObject({ outcome: 'passed', strength: 'per-test' });
    expect(await after({ 'src/calc.py': EXITS })).toMatchObject({ outcome: 'failed', exit_code: 0 });
  });
});

test('a known runner that no hook reaches is an error, not a matter of its exit code', async () => {
  const { after } = trial({ command: 'python3 -E -m pytest', files: { ...TESTS, 'calc.py': BUG } });
  expect(await after({ 'calc.py': EXITS })).toMatchObject({ outcome: 'error', reasons: [{ code: 'runner_unheard' }] });
});

test.each([
  ['python3 -m pytest', { 'pytest.ini': '[pytest]\naddopts = --cov\n' }, 'error: unrecognized arguments: --cov'],
  ['jest', { 'package.json': '{"jest":{"preset":"ts-jest"}}' }, 'Preset ts-jest not found'],
  ['vitest run --absent', {}, 'Unknown option `--absent`'],
])('%s is quoted when it refuses to start', async (command, settings, complaint) => {
  const checked = await trial({ command, files: { ...TESTS, 'calc.py': BUG, ...settings } }).after({ 'calc.py': FIX });
  expect(checked).toMatchObject({ outcome: 'error', reasons: [{ message: expect.stringContaining(complaint) }] });
});

describe('a module of the fixture that the image has too', () => {
  // The image has this one, since pytest needs it.
  const tests = { 'tests/test_it.py': 'import iniconfig\ndef test_it(): assert iniconfig.IniConfig\n' };
  const warning = {
    code: 'imported_elsewhere',
    message: expect.stringMatching(/iniconfig from \/usr\/lib\/\S+, not from /),
  };

  test('does not pass in silence once the subject has deleted it', async () => {
    const files = { ...tests, 'iniconfig.py': '' };
    const checked = await trial({ command: 'python3 -m pytest', files }).after({ 'iniconfig.py': null });
    expect(checked.warnings).toContainEqual(expect.objectContaining(warning));
  });

  test('is named when the tests import that copy, and not when they import the work', async () => {
    const files = { ...tests, ...TESTS, 'src/iniconfig/__init__.py': '', 'calc.py': BUG };
    const { warnings } = await trial({ command: 'python3 -m pytest', files }).after({});
    expect(warnings).toEqual([expect.objectContaining(warning)]);
    expect(warnings[0]?.message).not.toContain('calc');
  });
});

describe.each([
  { command: 'jest -u', head: '' },
  { command: 'vitest run', head: "import { expect, test } from 'vitest';" },
  {
    command: 'vitest run --reporter=junit --outputFile=r.xml',
    report: 'r.xml',
    head: "import { expect, test } from 'vitest';",
  },
])('$command', { tags: 'slow' }, ({ head, ...settings }) => {
  test('writes no snapshot, and checks those that are there', async () => {
    const files = {
      'package.json': '{}',
      'a.test.js': lines(
        head,
        "test('kept', () => expect(1).toMatchSnapshot());",
        "test('absent', () => expect(2).toMatchSnapshot());",
        "test('inline', () => expect(3).toMatchInlineSnapshot());",
      ),
      '__snapshots__/a.test.js.snap': lines(
        '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing',
        'exports[`kept 1`] = `1`;',
      ),
    };
    const checked = await trial({ ...settings, files }).after({});
    expect(checked.counts).toEqual({ passed: 1, failed: 2, skipped: 0 });
    expect(codes(checked.reasons)).toEqual(['tests_failed']);
  });
});
