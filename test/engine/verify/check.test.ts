import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, REPO, shellProject, TASKQUEUE } from '../../support/cli.js';
import { codes } from './lab.js';

test('every fixture that we ship is sound', { tags: 'slow' }, async () => {
  const { json, exitCode } = await dogfoodJson(shellProject(), [
    'check',
    join(REPO, 'fixtures'),
    '--allow-environments',
  ]);
  expect(json.fixtures).toContainEqual(expect.objectContaining({ fixture: TASKQUEUE, warnings: [] }));
  expect(json.fixtures.flatMap(({ faults }: { faults: unknown[] }) => faults)).toEqual([]);
  expect(exitCode).toBe(0);
});

test('each kind of unsound fixture is named', async () => {
  const toml = (command: string, more = ''): string => `[verify]\ncommand = ${JSON.stringify(command)}\n${more}`;
  const files = {
    'untested/README': '',
    'untouched/fixture.toml': toml('true', 'protect = ["tset/**"]'),
    'unsolved/fixture.toml': toml('test -f done'),
    'unsolved/solution/other': '',
    'tampering/fixture.toml': toml('test -f done', 'protect = ["done"]'),
    'tampering/solution/done': '',
    'missing/fixture.toml': toml('pytest'),
    'flaky/fixture.toml': toml('sh toss.sh >r', 'report = "r"'),
    'flaky/workspace/toss.sh':
      'echo 1..41; echo not ok a; od -An -N40 -w1 -tu1 /dev/urandom | sed "s/.*[13579]$/not ok/; s/.*[0-9]$/ok/"',
  };
  const names = ['untested', 'untouched', 'unsolved', 'tampering', 'missing', 'flaky'];
  const { json, exitCode } = await dogfoodJson(shellProject({}, files), ['check', ...names]);
  expect(json.fixtures.map(({ faults }: { faults: { code: string }[] }) => codes(faults))).toEqual([
    ['no_tests'],
    ['passes_untouched'],
    ['solution_fails'],
    ['solution_tampers', 'solution_fails'],
    ['runner_missing'],
    ['flaky'],
  ]);
  expect(codes(json.fixtures[1].warnings)).toEqual(['no_solution', 'idle_glob', 'weaker']);
  expect(exitCode).toBe(1);
});

test('the optional line that check prints mends a fixture, and is never added silently', async () => {
  const tests = `import unittest, calc
class T(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(2, 3), 5)
    def test_net(self): self.fail("no route to the server")
`;
  const files = {
    'f/fixture.toml': '[verify]\ncommand = "python3 -m unittest"\n',
    'f/workspace/calc.py': 'def add(a, b): return a - b\n',
    'f/workspace/test_calc.py': tests,
    'f/solution/calc.py': 'def add(a, b): return a + b\n',
  };
  const project = shellProject({}, files);
  const { stdout, stderr, exitCode } = await dogfood(project, ['check', 'f', '--repeat', '3']);
  const line = 'optional = ["test_calc.T.test_net"]';
  expect([exitCode, stdout.split('\n')]).toEqual([1, expect.arrayContaining([line])]);
  expect(stderr).toContain('f: solution, run 3 of 3');
  const logs = stdout.match(/\S+\.log/g) ?? [];
  expect(new Set(logs).size).toBe(6);
  for (const log of logs) expect(readFileSync(join(project, log), 'utf8')).toContain('no route to the server');
  expect(readFileSync(join(project, 'f/fixture.toml'), 'utf8')).toBe(files['f/fixture.toml']);

  appendFileSync(join(project, 'f/fixture.toml'), line);
  const { json } = await dogfoodJson(project, ['check', 'f', '--repeat', '1']);
  expect(json.fixtures).toMatchObject([{ sound: true, optional: [], solved: { passed: 1, failed: 1 } }]);
});
