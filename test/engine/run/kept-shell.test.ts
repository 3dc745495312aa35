import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CLI, dogfood, dogfoodJson, runScript, shellProject } from '../../support/cli.js';

const FILES = {
  'sum/fixture.toml': '[verify]\ncommand = "sh check.sh"',
  'sum/workspace/answer': '0\n',
  'sum/hidden/check.sh': 'echo "got $(cat answer)"; test "$(cat answer)" = 5',
};

test('a shell has the work and the hidden tests, and no key or network, and leaves the run as it was', async () => {
  const project = shellProject({ subject: { provider_env: ['SECRET'] } }, FILES);
  const options = { env: { SECRET: 'made-up-secret-0123456789' } };
  const { json: run } = await runScript(project, 'echo 4 > answer', ['--fixture', 'sum'], options);
  const before = readdirSync(run.dir, { recursive: true });
  const shell = (args, more) => dogfood(project, ['shell', 'last', ...args], { ...options, ...more });

  const input = 'dogfood-test; echo 5 > answer; cd /tmp; dogfood-test; echo "[$SECRET]" $(ls /sys/class/net); exit 3';
  expect(await shell([], { input })).toMatchObject({
    exitCode: 3,
    stdout: 'got 4\ngot 5\n[] lo',
    stderr: expect.stringContaining('dogfood-test runs its tests: sh check.sh'),
  });
  expect((await shell(['--round', '0', '--', 'sh', '-c', 'cat answer; echo "$0"', 'a  b;'])).stdout).toBe('0\na  b;');
  expect(await dogfoodJson(project, ['shell', 'last', '--', 'dogfood-test'])).toMatchObject({
    exitCode: 1,
    stderr: 'got 4',
    json: { id: run.id, exit_code: 1, test_command: 'sh check.sh' },
  });
  expect((await dogfood(project, ['logs', 'last', '--tests'])).stdout).toBe('got 4');
  expect(readdirSync(run.dir, { recursive: true })).toEqual(before);
  expect((await dogfood(project, ['audit', 'last'])).exitCode).toBe(0);
});

test('on a terminal it follows resizes and takes Ctrl-C itself, also for a run with no tests', async () => {
  const cwd = shellProject();
  await runScript(cwd, 'true');
  const command = [join(import.meta.dirname, 'terminal.py'), process.execPath, CLI, 'shell', 'last'];
  expect((await execa('python3', command, { cwd, timeout: 120_000 })).stdout).toMatch(
    /31 101.*42 120.*alive.*exit code 7$/s,
  );
});
