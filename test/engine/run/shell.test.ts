import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CLI, shellProject } from '../../support/cli.js';

test('--shell has a terminal that follows resizes, takes Ctrl-C itself and passes on its exit code', async () => {
  const command = [process.execPath, CLI, 'run', '--shell', '--fixture', 'task'];
  const { stdout } = await execa('python3', [join(import.meta.dirname, 'terminal.py'), ...command], {
    cwd: shellProject(),
    timeout: 120_000,
  });
  expect(stdout).toMatch(/31 101.*42 120.*alive.*exit code 7$/s);
});
