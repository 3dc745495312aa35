import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseXml } from '@rgrove/parse-xml';
import { expect, test } from 'vitest';
import { suiteRecordSchema } from '../../../src/record/suite/suite.js';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { runIds, tasks } from './project.js';

test('runs fixtures x matrix x repeats as sealed runs, and reports on them', async () => {
  const project = shellProject(
    { subject: { env: { MODEL: '{model}' } } },
    tasks({ easy: 'echo "easy $MODEL"', hard: 'echo "hard $MODEL"; test "$MODEL" = large' }),
  );
  const flags = ['--repeat', '2', '--jobs', '4', '--matrix', 'model=small,large'];
  const { exitCode, json, stderr } = await dogfoodJson(project, ['suite', 'tasks', ...flags]);
  expect(exitCode).toBe(1);
  expect(json.summary).toMatchObject({ trials: 8, passed: 6, flaky: [], variants: [{ passed: 2 }, { passed: 4 }] });
  for (const { id, dir, verdict, fixture, vars } of json.runs) {
    expect(JSON.parse(readIn(dir, 'run.json'))).toMatchObject({ id, verdict });
    expect(readIn(dir, 'out/stdout.log')).toBe(`${fixture} ${vars.model}\n`);
  }
  expect(stderr).toMatch(/^\[8\/8\] (passed|failed) /m);
  expect(stderr).not.toContain('\r');
  expect(suiteRecordSchema.parse(JSON.parse(readIn(json.dir, 'suite.json'))).runs).toHaveLength(8);
  expect(readIn(json.dir, 'suite.json')).not.toContain(project);
  expect((await dogfood(project, ['audit', ...runIds(project)])).exitCode).toBe(0);

  const reported = await dogfood(project, ['report', 'last', '--markdown', '-', '--junit', 'out/junit.xml']);
  expect(reported.stdout).toMatch(/^## dogfood: 6 of 8 trials passed/);
  expect(parseXml(readIn(project, 'out/junit.xml')).root?.attributes).toMatchObject({ tests: '8', failures: '2' });

  expect((await dogfood(project, ['show', json.id])).stdout).toContain('6 of 8 trials passed');
  expect((await dogfoodJson(project, ['rm', json.id])).json.runs).toHaveLength(9);
  expect([runIds(project), existsSync(json.dir)]).toEqual([[], false]);
});

test('errors are tried again, kept and counted apart, and an unverified trial is no pass', {
  tags: 'slow',
}, async () => {
  const broken = {
    'tasks/broken/fixture.toml': 'prompt = "true"\n[environment]\ndockerfile = "environment/Dockerfile"\n',
    'tasks/broken/environment/Dockerfile': `FROM ${BASE_IMAGE}\nRUN false\n`,
  };
  const project = shellProject({}, { ...tasks({ fine: 'true' }), ...broken });
  const { exitCode, json } = await dogfoodJson(project, ['suite', 'tasks', '--allow-environments']);
  expect(exitCode).toBe(125);
  expect(json.summary).toMatchObject({ trials: 1, passed: 1, errors: 1, pass_rate: 1 });
  expect(json.set_aside).toMatchObject([{ fixture: 'broken', verdict: 'error' }]);
  expect(runIds(project)).toHaveLength(3);

  const unverified = await dogfood(project, ['suite', 'task', '--prompt', 'true']);
  expect([unverified.exitCode, unverified.stdout]).toEqual([1, expect.stringContaining('1 unverified')]);
});

test('a trial whose tests cannot start is stopped, and not tried again', { tags: 'slow' }, async () => {
  const project = shellProject({}, { 'f/fixture.toml': 'prompt = "sleep 600"\nverify.command = "no-such-runner"' });
  const { json } = await dogfoodJson(project, ['suite', 'f']);
  expect(json).toMatchObject({ summary: { errors: 1 }, set_aside: [], runs: [{ reason: { code: 'runner_missing' } }] });
  expect((await dogfoodJson(project, ['report', json.id])).json).toMatchObject({ summary: { errors: 1 } });
});

test('shards cover the suite once, pass their gate, and merge on another machine', { tags: 'slow' }, async () => {
  const project = shellProject({}, tasks({ good: 'true', bad: 'false' }));
  const elsewhere = tempFolder();
  const shards = await Promise.all(
    [1, 2].map(async (index) => {
      const flags = ['--repeat', '2', '--shard', `${index}/2`, '--min-pass-rate', '50%', '--runs-dir', `s${index}`];
      const { exitCode, stdout } = await dogfood(project, ['suite', 'tasks', ...flags, '--output', 'jsonl']);
      const lines = stdout.split('\n').map((line) => JSON.parse(line));
      expect([exitCode, lines[0].type, lines.at(-1).type]).toEqual([0, 'suite.started', 'result']);
      cpSync(join(project, `s${index}`), join(elsewhere, `s${index}`), { recursive: true });
      return join(`s${index}/.dogfood/suites`, lines.at(-1).id);
    }),
  );
  const merged = await dogfoodJson(elsewhere, ['report', ...shards, '--min-pass-rate', '0.51']);
  expect(merged.exitCode).toBe(1);
  expect(merged.json.runs.map(({ fixture, repeat }) => fixture + repeat)).toEqual(['bad1', 'bad2', 'good1', 'good2']);
  expect(merged.json.caveats).toEqual([]);
  expect(readIn(elsewhere, '.dogfood/report.html')).not.toContain('no details');
  expect((await dogfood(elsewhere, ['report', shards[0], '--min-pass-rate', '0.1'])).exitCode).toBe(1);
});

test('one bad fixture stops the suite before anything starts', async () => {
  const project = shellProject({}, { ...tasks({ a: 'true' }), 'tasks/z/fixture.toml': 'promt = "true"' });
  const { exitCode, json } = await dogfoodJson(project, ['suite', 'tasks']);
  expect([exitCode, json.error.code]).toEqual([2, 'bad_config']);
  expect(existsSync(join(project, '.dogfood'))).toBe(false);
});

test("a fixture's name cannot steer the terminal", async () => {
  const { stdout, stderr } = await dogfood(shellProject({}, tasks({ 'a\x1b[2J': 'false' })), ['suite', 'tasks']);
  for (const text of [stdout, stderr]) expect(text).toContain('a\\x1b[2J');
  expect(stdout + stderr).not.toContain('\x1b[2J');
});
