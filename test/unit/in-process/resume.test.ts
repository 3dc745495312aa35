import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { resume, run } from '../../../src/index.js';
import { readIn, shellProject } from '../../support/cli.js';
import { useInProcessBackend } from '../../support/in-process/backend.js';

useInProcessBackend();

function project(fixture, script, subject = {}) {
  const files = { 'f/fixture.toml': fixture, 'f/workspace/README': '' };
  const source = shellProject({ subject: { command: ['sh', '-c', script, '{prompt}'], ...subject } }, files);
  return {
    start: (options = {}) => run({ source, fixture: join(source, 'f'), runId: 'r', ...options }),
    goOn: (options = {}) => resume({ source, run: 'r', ...options }),
  };
}

test('a fixed sequence that was stopped goes on at the same prompt, and keeps its earlier seal', async () => {
  const later = 'if [ {round} = 2 ] && mkdir /state/once; then echo waiting; sleep 60; fi; echo "later $0" >>log';
  const { start, goOn } = project(
    '[verify]\ncommand = "true"\n[rounds]\nprompts = ["one", "two", "three"]',
    'echo "first $0" >>log',
    { continue_command: ['sh', '-c', later, '{prompt}'] },
  );
  const stop = new AbortController();
  const { dir, verdict } = await start({ signal: stop.signal, onOutput: () => stop.abort() });
  expect(verdict).not.toBe('passed');
  const seal = readIn(dir, 'SHA256SUMS');

  expect(await goOn()).toMatchObject({ verdict: 'passed', rounds: { length: 3 } });
  expect(readIn(dir, 'workspace/log')).toBe('first one\nlater two\nlater three\n');
  expect(readIn(dir, 'history/1/SHA256SUMS')).toBe(seal);
});

test('used-up rounds can be resumed, with what is granted today and nothing from the record', async () => {
  vi.stubEnv('KEY', 'made-up-key-0003');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { start, goOn } = project(
    'prompt = "p"\nverify.command = "test $(wc -l <log) = 3"',
    'printf %s "$KEY" | wc -c >>log',
  );
  const first = await start({ rounds: 2, providerEnv: ['KEY'] });
  expect([first.verdict, first.reasons[0].code]).toEqual(['incomplete', 'rounds_used_up']);
  await expect(goOn({ rounds: 2 })).rejects.toMatchObject({ kind: 'usage' });
  expect(await goOn()).toMatchObject({ verdict: 'passed', forwarded_env: [] });
  expect(readIn(first.dir, 'workspace/log')).toBe('16\n16\n0\n');
});

test('a run that was altered is not resumed, with or without its seal', async () => {
  const { start, goOn } = project('prompt = "p"\nverify.command = "false"', 'true');
  const { dir } = await start();
  appendFileSync(join(dir, 'workspace/README'), 'edited');
  await expect(goOn()).rejects.toMatchObject({ code: 'broken_seal' });
  rmSync(join(dir, 'SHA256SUMS'));
  await expect(goOn()).rejects.toMatchObject({ code: 'broken_seal' });
});
