import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, readIn } from '../../support/cli.js';
import { unpackFormat1 } from '../../support/stored.js';
import { tempFolder } from '../../support/temp.js';

const NO_ENGINE = { env: { DOCKER_HOST: 'unix:///nonexistent/docker.sock' } };

test('a run of format 1 opens whole, with no engine', async () => {
  const { project, dir } = unpackFormat1();
  const ask = async (...args) => (await dogfoodJson(project, args, NO_ENGINE)).json;
  execFileSync('sha256sum', ['--strict', '-c', 'SHA256SUMS'], { cwd: dir });
  expect(await ask('audit', 'last')).toMatchObject({ ok: true, faults: [] });
  expect(await ask('show', 'format-1')).toEqual({ ...JSON.parse(readIn(dir, 'run.json')), dir, state: 'finished' });
  expect((await ask('ls')).runs).toMatchObject([{ id: 'format-1', verdict: 'incomplete', state: 'finished' }]);
  expect((await ask('diff', dir, '--round', '1')).changes.added).toEqual(['back\\slash\nname', 'link', 'log']);
  expect(await ask('verify', 'last', '--host')).toMatchObject({ verdict: 'failed', agrees: true });
});

test.each([
  ['workspace/log', 'changed', (path) => appendFileSync(path, 'x')],
  ['run.json', 'changed', (path) => appendFileSync(path, ' ')],
  ['SHA256SUMS', 'changed', (path) => writeFileSync(path, readIn(path, '').replace(/^.*workspace\/log\n/m, ''))],
  ['manifest.json', 'changed', (path) => appendFileSync(path, ' ')],
  ['SHA256SUMS', 'missing', (path) => rmSync(path)],
  ['out/stdout.log', 'missing', (path) => rmSync(path)],
  ['home/new', 'added', (path) => writeFileSync(path, '')],
  ['workspace/empty', 'added', (path) => mkdirSync(path)],
  ['workspace/log', 'mode', (path) => chmodSync(path, 0o755)],
  ['workspace/link', 'link', (path) => [rmSync(path), symlinkSync('elsewhere', path)]],
  ['changes.diff', 'link', (path) => [renameSync(path, `${path}.real`), symlinkSync('changes.diff.real', path)]],
])('audit names %s as %s', async (path, fault, alter) => {
  const { project, dir } = unpackFormat1();
  alter(join(dir, path));
  const { exitCode, json } = await dogfoodJson(project, ['audit', dir], NO_ENGINE);
  expect(json.faults).toContainEqual(expect.objectContaining({ path, fault }));
  expect(exitCode).toBe(3);
});

test('several runs give one line and the highest exit code', async () => {
  const [good, bad] = [unpackFormat1(), unpackFormat1()];
  rmSync(join(bad.dir, 'workspace/log'));
  const { exitCode, json } = await dogfoodJson(good.project, ['audit', bad.dir, 'nowhere', good.dir]);
  expect([exitCode, json.runs.map(({ ok, error }) => ok ?? error.code)]).toEqual([3, [false, 'no_such_run', true]]);
});

test('a newer format is refused by name, and hides no other run', async () => {
  const { project, dir } = unpackFormat1();
  writeFileSync(join(dir, 'run.json'), '{"format": 2}');
  const { exitCode, json } = await dogfoodJson(project, ['show', 'format-1']);
  expect([exitCode, json.error.message]).toEqual([2, expect.stringContaining('has format 2')]);
  expect((await dogfoodJson(project, ['ls'])).json.runs[0].problem).toContain('has format 2');
});

test.each(['begun', 'begun/live'])('a kill before the lock leaves only %s, which rm takes by name', async (left) => {
  const { project, dir } = unpackFormat1();
  mkdirSync(join(dir, '..', left), { recursive: true });
  expect((await dogfoodJson(project, ['show', 'last'])).json.id).toBe('format-1');
  const { json } = await dogfoodJson(project, ['resume', 'begun'], NO_ENGINE);
  expect(json.error.hint).toContain('dogfood rm .dogfood/runs/begun');
  expect((await dogfood(project, ['rm', 'begun'])).exitCode).toBe(0);
  expect(existsSync(join(dir, '../begun'))).toBe(false);
});

test('rm deletes nothing outside the runs folder', async () => {
  const [ours, theirs] = [unpackFormat1(), unpackFormat1()];
  const runs = join(ours.dir, '..');
  const precious = tempFolder({ 'documents/keep': '' });
  symlinkSync(theirs.dir, join(runs, 'alias'));
  symlinkSync(precious, join(ours.dir, 'workspace/outside'));
  for (const args of [
    [theirs.dir],
    ['alias'],
    ['..'],
    [runs],
    [''],
    ['format-1', theirs.dir],
    ['documents', '--runs-dir', precious],
  ]) {
    expect((await dogfood(ours.project, ['rm', ...args])).exitCode).toBe(2);
  }
  expect((await dogfood(ours.project, ['rm', 'format-1'])).exitCode).toBe(0);
  expect([ours.dir, theirs.dir, join(precious, 'documents/keep')].map(existsSync)).toEqual([false, true, true]);
});
