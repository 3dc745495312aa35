import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfoodJson, REPO, shellProject, TASKQUEUE } from '../../support/cli.js';
import { codes } from './lab.js';

test('every fixture that we ship is sound', async () => {
  const { json, exitCode } = await dogfoodJson(shellProject(), ['check', join(REPO, 'fixtures')]);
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
    'flaky/fixture.toml': toml(
      'printf "1..2\\nnot ok a\\nok $(cat /proc/sys/kernel/random/uuid | tr 0-9 g-p)\\n" >r',
      'report = "r"',
    ),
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
