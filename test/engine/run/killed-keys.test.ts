import { spawnSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, eventually, readIn, runScript, shellProject } from '../../support/cli.js';
import { expectSealed, launch } from '../contract/rig.js';
import { runIds, saidBy, tasks } from '../suite/project.js';

const KEY = 'sk-made-up-0123456789abcdef';
const GRANT = ['--provider-env', 'KEY'];
/** Waits for its kill only under HOLD, which is too short to be a key. */
const LEAK = 'echo "$KEY" | tee .env ~/.key; echo written; sleep "$HOLD"; true';
const HOLD = ['--provider-env', 'HOLD'];

const filesWithKey = (project) =>
  spawnSync('grep', ['-rla', KEY, '.dogfood'], { cwd: project, encoding: 'utf8' }).stdout;

test('a killed run is sealed only by a resume that has the same key, even with a line of zeroes in its events', async () => {
  const project = shellProject();
  const run = launch(project, LEAK, [...GRANT, ...HOLD, '--run-id', 'r'], { env: { KEY, HOLD: '600' } });
  await eventually(() => saidBy(project, 'written'));
  run.kill('SIGKILL');
  await run.ended;
  appendFileSync(join(project, '.dogfood/runs/r/events.jsonl'), '\0\0\0\0\n');
  expect((await dogfoodJson(project, ['audit', 'r'])).json.hint).toContain('dogfood resume .dogfood/runs/r');

  for (const flags of [[], GRANT]) {
    const { exitCode, json } = await dogfoodJson(project, ['resume', 'r', ...flags], {
      env: { KEY: `${KEY}-rotated` },
    });
    expect([exitCode, json.error.code]).toEqual([2, 'credential_needed']);
  }
  const { json } = await dogfoodJson(project, ['resume', 'r', ...GRANT], { env: { KEY } });
  await expectSealed(project, json.dir);
  await dogfood(project, ['report', 'r']);
  expect(filesWithKey(project)).toBe('');
});

test.each([
  ['scrubs them', GRANT, 'credential_found'],
  ['without the key, drops what could hold it', [], 'files_discarded'],
])('resuming a suite seals its killed runs, and %s', async (_what, flags, warning) => {
  const project = shellProject({}, tasks({ a: LEAK }));
  const running = dogfood(project, ['suite', 'tasks', ...GRANT, ...HOLD], { env: { KEY, HOLD: '600' } });
  await eventually(() => saidBy(project, 'written'));
  running.kill('SIGKILL');
  await running;
  expect(filesWithKey(project)).not.toBe('');

  const { json } = await dogfoodJson(project, ['resume', 'last', ...flags], { env: { KEY } });
  expect(json).toMatchObject({ summary: { trials: 1, passed: 1 }, set_aside: [{ id: runIds(project)[0] }] });
  const killed = JSON.parse(readIn(json.set_aside[0].dir, 'run.json'));
  expect(killed).toMatchObject({ verdict: 'incomplete', forwarded_env: ['KEY', 'HOLD'] });
  expect(killed.warnings.map(({ code }) => code)).toContain(warning);
  expect(filesWithKey(project)).toBe('');
  expect((await dogfoodJson(project, ['audit', json.id])).json).toMatchObject({ ok: true, runs: [{}, {}] });
});

test('a forwarded value that is one of our own words leaves the record whole', async () => {
  const project = shellProject({ subject: { command: ['true'] } });
  const flags = ['--provider-env', 'A', '--provider-env', 'B', '--verify', 'false', '--rounds', '2'];
  const { json } = await runScript(project, 'true', flags, { env: { A: 'complete', B: 'warnings' } });
  expect((await dogfoodJson(project, ['show', json.id])).json).toMatchObject({ warnings: expect.any(Array) });
  expect(json.verdict).toBe('incomplete');
});
