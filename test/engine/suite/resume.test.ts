import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resumeSuite, suite } from '../../../src/suite/index.js';
import { dogfood, dogfoodJson, eventually, readIn, shellProject } from '../../support/cli.js';
import { writeFiles } from '../../support/temp.js';
import { runIds, saidBy, suiteFile, tasks } from './project.js';

/** The second task waits for as long as it is handed a key, which a resume does not hand on by itself. */
const SCRIPTS = { a: 'true', b: 'test -z "$HOLD" || { echo waiting; sleep 600; }', c: 'true' };
const env = { HOLD: 'a-made-up-key' };

async function startAndWait(project: string): Promise<{ running: ReturnType<typeof dogfood> }> {
  const flags = ['--jobs', '1', '--provider-env', 'HOLD', '--output', 'json'];
  const running = dogfood(project, ['suite', 'tasks', ...flags], { env });
  await eventually(() => saidBy(project, 'waiting'));
  return { running };
}

function editRecord(project: string, edit: (record: object) => object): void {
  writeFileSync(suiteFile(project), JSON.stringify(edit(JSON.parse(readFileSync(suiteFile(project), 'utf8')))));
}

test('Ctrl-C stops the active and the queued trials, and resume runs only what is missing', async () => {
  const project = shellProject({}, tasks(SCRIPTS));
  const { running } = await startAndWait(project);
  expect((await dogfoodJson(project, ['resume', 'last'])).json.error.code).toBe('run_is_live');
  running.kill('SIGINT');
  const { exitCode, stdout } = await running;
  const stopped = JSON.parse(stdout);
  expect(exitCode).toBe(130);
  expect(stopped).toMatchObject({ finished_at: null, runs: [{ fixture: 'a' }], set_aside: [{ fixture: 'b' }] });
  expect(runIds(project)).toHaveLength(2);

  const refusal = async (files: Record<string, string>): Promise<string> => {
    const before = Object.fromEntries(Object.keys(files).map((path) => [path, readIn(project, path)]));
    const { json } = await dogfoodJson(writeFiles(project, files), ['resume', stopped.id]);
    writeFiles(project, before);
    return json.error.code;
  };
  expect(await refusal(tasks({ c: 'false' }))).toBe('fixture_changed');
  expect(await refusal({ 'dogfood.toml': readIn(project, 'dogfood.toml').replace('"sh"', '"bash"') })).toBe(
    'suite_changed',
  );

  const resumed = await dogfoodJson(project, ['resume', 'last'], { env });
  expect(resumed.exitCode).toBe(0);
  expect(resumed.json.runs.map(({ id }) => id.slice(stopped.id.length))).toEqual(['-1', '-2.2', '-3']);
  expect(resumed.json.summary).toMatchObject({ trials: 3, passed: 3 });
  expect((await dogfoodJson(project, ['resume', 'last'])).json).toEqual(resumed.json);
  expect(runIds(project)).toHaveLength(4);
});

test('after SIGKILL, resume finds the runs that were never written down, and takes no grant from the record', async () => {
  const project = shellProject({}, tasks(SCRIPTS));
  const { running } = await startAndWait(project);
  running.kill('SIGKILL');
  await running;
  const grants = { providerEnv: ['HOLD'], network: 'bridge', nested: true };
  editRecord(project, (record) => ({ ...record, ...grants, settings: grants, runs: [] }));

  const { exitCode, json } = await dogfoodJson(project, ['resume', 'last'], { env });
  expect(exitCode).toBe(0);
  expect(json.runs.map(({ id }) => id.slice(json.id.length))).toEqual(['-1', '-2.2', '-3']);
  expect(JSON.parse(readIn(json.runs[2].dir, 'run.json'))).toMatchObject({
    forwarded_env: [],
    isolation: { network: 'none', nested: false },
  });

  editRecord(project, (record) => ({ ...record, finished_at: null, runs_dir: '../../../elsewhere' }));
  expect((await dogfoodJson(project, ['resume', json.id])).json.error.code).toBe('outside_runs');
});

test('a fixture that is edited meanwhile stops the suite, which goes on once that is undone', {
  tags: 'slow',
}, async () => {
  const source = shellProject({}, tasks({ a: 'true' }));
  const stray = join(source, 'tasks/a/workspace/stray');
  writeFiles(source, { 'tasks/a/workspace/kept': '' });
  const stopped = await suite({
    source,
    fixtures: [join(source, 'tasks')],
    repeat: 2,
    jobs: 1,
    onEvent: ({ type }) => type === 'trial.finished' && writeFileSync(stray, ''),
  });
  expect(stopped).toMatchObject({ stopped: { code: 'fixture_changed' }, summary: { trials: 1 } });
  rmSync(stray);
  expect(await resumeSuite({ source, suite: 'last' })).toMatchObject({ stopped: undefined, summary: { passed: 2 } });
});
