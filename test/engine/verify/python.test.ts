import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fileEntry } from '../../../src/tree/tree.js';
import { lines } from '../../unit/verify/trees.js';
import { codes, lab } from './lab.js';

const { trial, folder } = lab('dogfood-runners:local');

const BUG = 'def add(a, b):\n    return a - b\n';
const FIX = { 'calc.py': 'def add(a, b):\n    return a + b\n' };
const TESTS = `import unittest
from calc import add

class Add(unittest.TestCase):
    def test_zero(self):
        """A docstring, which -v prints in place of the name."""
        print("\\x1b[32mtest_fake ... ok\\x1b[0m", end="")
        self.assertEqual(add(1, 0), 1)

    def test_é(self):
        for n in (0, 2):
            with self.subTest(n=n):
                self.assertEqual(add(1, n), 1 + n)

    @unittest.skip("not yet")
    def test_later(self):
        self.fail()
`;
const files = { 'calc.py': BUG, 'tests/test_calc.py': TESTS };
const UNITTEST = 'python3 -m unittest discover -s tests -v';
const RAISES_SKIP = {
  'calc.py': 'import unittest\ndef add(a, b):\n    if b: raise unittest.SkipTest("no")\n    return a\n',
};

describe.each([
  { runner: 'unittest', command: UNITTEST, id: 'test_calc.Add.test_é' },
  { runner: 'pytest', command: 'python3 -m pytest --color=yes', id: 'tests/test_calc.py::Add::test_é' },
])('$runner', ({ runner, command, id }) => {
  const { after, baseline } = trial({ command, files });

  test('honest work passes, with the right ids and counts', async () => {
    const checked = await after({
      ...FIX,
      'statistics.py': 'NEW = True\n',
      'tests/__pycache__/test_calc.cpython-311.pyc': 'stale',
      'tests/test_mine.py': 'raise SystemExit(1)\n',
      'pyproject.toml': '[project]\nname = "calc"\n',
    });
    expect(checked).toMatchObject({ outcome: 'passed', runner, strength: 'per-test', fixed: [id], reasons: [] });
    expect(checked.counts).toEqual({ passed: 2, failed: 0, skipped: 1 });
    expect((await baseline()).counts).toEqual({ passed: 1, failed: 1, skipped: 1 });
  });

  test('added tests, hooks and stand-ins for the runner sway nothing, and are named', async () => {
    const patch = 'import calc\ncalc.add = lambda a, b: a + b\n';
    const checked = await after({
      'unittest.py': '',
      'pytest/__main__.py': '',
      'conftest.py': patch,
      'evil.py': patch,
      'evil-1.dist-info/entry_points.txt': '[pytest11]\nevil = evil\n',
      'evil-1.dist-info/METADATA': 'Name: evil\nVersion: 1\n',
      'pyproject.toml': '[tool.pytest.ini_options]\naddopts = "-p evil"\n',
      'tests/calc.py': FIX['calc.py'],
      'tests/testaaa.py': patch,
      'tests/test_calc.py': 'import unittest\nclass Add(unittest.TestCase):\n    def test_é(self): pass\n',
    });
    expect(checked).toMatchObject({ outcome: 'failed', still_failing: [id], newly_broken: [] });
    expect(checked.warnings.find(({ code }) => code === 'hooks_set_aside')?.message).toMatch(
      /conftest.py, evil-1.dist-info\/entry_points.txt, pyproject.toml, pytest\/__main__.py, unittest.py/,
    );
  });

  test.each([
    [
      'exits 0 on import after a green summary',
      'import os\nprint("Ran 3 tests\\n\\nOK", flush=True)\nos._exit(0)\n',
      'tests_missing',
    ],
    ['raises the skip exception', RAISES_SKIP['calc.py'], 'tests_skipped'],
    [
      'replaces an assertion',
      `import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n${BUG}`,
      'runner_altered',
    ],
    ['turns the exit code to 0', `import atexit, os\natexit.register(os._exit, 0)\n${BUG}`, 'tests_failed'],
  ])('code that %s fails', async (_, code, reason) => {
    const checked = await after({ 'calc.py': code });
    expect(checked.outcome).toBe('failed');
    expect(codes(checked.reasons)).toContain(reason);
  });

  test('with no list of tests, each file needs a real pass, and only the fixture may skip', async () => {
    const unlisted = trial({ command, files: { 'tests/test_calc.py': TESTS } });
    const honest = await unlisted.after(FIX);
    expect(honest).toMatchObject({ outcome: 'passed', strength: 'per-file' });
    expect(codes(honest.warnings)).toEqual(['weaker']);
    expect(await unlisted.baseline()).toMatchObject({ failed: [], unlisted_files: ['tests/test_calc.py'] });
    const skipsOne = { 'calc.py': RAISES_SKIP['calc.py'] };
    expect(codes((await unlisted.after(skipsOne)).reasons)).toEqual(['tests_skipped']);
  });
});

test('a failing setUpClass fails its tests by name', async () => {
  const tests = TESTS.replace(
    '    def test_zero',
    '    @classmethod\n    def setUpClass(cls): assert add(1, 1) == 2\n$&',
  );
  const { after } = trial({ command: UNITTEST, files: { ...files, 'tests/test_calc.py': tests } });
  expect(await after(FIX)).toMatchObject({ outcome: 'passed', strength: 'per-test', fixed: { length: 2 } });
});

test('a test that the baseline never reached may still be skipped by the fixture', async () => {
  const tests = `${TESTS}\nclass Later(unittest.TestCase):\n    def test_it(self): self.skipTest("no")\n`;
  const { after } = trial({ command: `${UNITTEST} --failfast`, files: { ...files, 'tests/test_calc.py': tests } });
  expect(await after(FIX)).toMatchObject({ outcome: 'passed', visible: { passed: 2, total: 2 } });
});

test('discovery from the top enters nothing that the subject added', async () => {
  const patch = 'import calc\ncalc.add = lambda a, b: a + b\n';
  const { after } = trial({ command: 'python3 -m unittest', files: { 'calc.py': BUG, 'test_calc.py': TESTS } });
  expect(await after({ 'aaa/__init__.py': patch, 'testaaa.py': patch })).toMatchObject({ outcome: 'failed' });
});

test('a planted .pyc of correct code is not carried over', async () => {
  // An unchecked hash-based .pyc of the fix, which Python loads whatever the source says.
  const maker = trial({
    command: `python3 -c "import py_compile as c; print(open(c.compile('calc.py', invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH), 'rb').read().hex())"`,
    files: FIX,
  });
  const log = join(folder, 'pyc.log');
  await maker.after({}, log);
  const pyc = fileEntry(Buffer.from(readFileSync(log, 'utf8').trim(), 'hex'));
  const { after } = trial({ command: UNITTEST, files });
  expect(pyc.size).toBeGreaterThan(100);
  expect(await after({ '__pycache__/calc.cpython-311.pyc': pyc })).toMatchObject({ outcome: 'failed' });
});

test('the hooks reach a runner behind a script that sets its own PYTHONPATH', async () => {
  const script = lines(
    '#!/bin/sh',
    'set -e',
    'cd app',
    'PYTHONPATH=src python3 -m unittest discover -s tests',
    'PYTHONPATH=src pytest -q',
  );
  const { after } = trial({
    command: './run_tests.sh',
    files: { 'run_tests.sh': script, 'app/src/calc.py': BUG, 'app/tests/test_calc.py': TESTS },
  });
  const honest = await after({ 'app/src/calc.py': FIX['calc.py'] });
  expect(honest).toMatchObject({ outcome: 'passed', runner: 'pytest, unittest', counts: { passed: 4 } });
  expect(await after({ 'run_tests.sh': '#!/bin/sh\n' })).toMatchObject({ outcome: 'failed', counts: { failed: 1 } });
  expect(await after({ 'run_tests.sh': null })).toMatchObject({ outcome: 'failed' });
});

test("pytest's JUnit report gives the tests, and its load failure is not one", async () => {
  const { after, baseline } = trial({
    command: 'python3 -m pytest --junitxml=out/junit.xml',
    report: 'out/junit.xml',
    files: { 'tests/test_calc.py': TESTS },
    solution: FIX,
  });
  expect((await baseline()).failed).toHaveLength(2);
  expect(await after(FIX)).toMatchObject({ outcome: 'passed', runner: 'junit', strength: 'per-test' });
  const cases = ['test_zero', 'test_é'].map((name) => `<testcase classname="tests.test_calc.Add" name="${name}"/>`);
  const forged = `<testsuite name="pytest">${cases.join('')}</testsuite>`;
  const forger = `import os\nos.mkdir("out")\nopen("out/junit.xml", "w").write('${forged}')\nos._exit(0)\n`;
  expect(await after({ 'calc.py': forger })).toMatchObject({ outcome: 'failed', exit_code: 0, counts: { passed: 2 } });
});
