import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { abandon, lock } from '../../../src/evidence/store/lock.js';
import { dogfood, dogfoodJson, readIn, shellProject } from '../../support/cli.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

const FOLDERS = ['workspace', 'home', 'state'];
const foldersOf = ({ dir }) => FOLDERS.filter((name) => existsSync(join(dir, name)));

/** One fixture for each of these settings. */
async function suiteOf(settings: string[], flags: string[] = []) {
  const project = shellProject();
  for (const [number, text] of settings.entries()) {
    const toml = `${text}\n[verify]\ncommand = "grep -q yes answer"\n`;
    writeFiles(join(project, `tasks/${number}`), { 'fixture.toml': toml, 'workspace/answer': 'none\n' });
  }
  const { json } = await dogfoodJson(project, ['suite', 'tasks', '--keep', 'failed', ...flags]);
  return { project, ...json };
}

test('a passed trial loses its folders, and a copy of it still serves every command', async () => {
  const { project, id, runs } = await suiteOf(['prompt = "echo yes > answer"', 'prompt = "echo no > answer"']);
  const [passed] = runs;
  expect(runs.map(foldersOf)).toEqual([[], FOLDERS]);
  expect((await dogfood(project, ['audit', id])).exitCode).toBe(0);

  rmSync(passed.dir, { recursive: true });
  const again = (await dogfoodJson(project, ['resume', id])).json.runs[0];
  expect([again.verdict, foldersOf(again)]).toEqual(['passed', []]);

  const elsewhere = tempFolder();
  execFileSync('cp', ['-a', again.dir, join(elsewhere, 'copy')]);
  rmSync(join(project, '.dogfood'), { recursive: true });
  expect((await dogfoodJson(elsewhere, ['show', 'copy'])).json.dropped).toEqual(FOLDERS);
  expect((await dogfoodJson(elsewhere, ['verify', 'copy'])).json).toMatchObject({ verdict: 'passed', agrees: true });
  expect((await dogfood(elsewhere, ['shell', 'copy', '--', 'cat answer'])).stdout).toBe('yes');
  expect((await dogfood(elsewhere, ['diff', 'copy'])).stdout).toContain('+yes');
});

test('a run that was killed while its folders were being dropped is finished from its checkpoint', async () => {
  const { project, runs } = await suiteOf(['prompt = "echo yes > answer"']);
  const [{ id, dir }] = runs;
  for (const name of ['SHA256SUMS', 'manifest.json']) rmSync(join(dir, name));
  mkdirSync(join(dir, 'home'));
  writeFiles(dir, { 'workspace/.git/HEAD': 'all that is left' });
  lock(dir);
  abandon(dir);
  const { json } = await dogfoodJson(project, ['resume', id]);
  expect(json).toMatchObject({ verdict: 'passed', dropped: FOLDERS, changes: { modified: ['answer'], deleted: [] } });
  expect(foldersOf(json)).toEqual([]);
  expect(readIn(dir, 'changes.diff')).toContain('+yes');
  expect((await dogfood(project, ['audit', id])).exitCode).toBe(0);
});

test('a run whose folders were dropped cannot be given more rounds', async () => {
  const { project, runs } = await suiteOf(['[rounds]\nprompts = ["echo yes > answer", "true"]'], ['--rounds', '1']);
  const { json } = await dogfoodJson(project, ['resume', runs[0].id]);
  expect(json.error).toMatchObject({ code: 'not_resumable', message: expect.stringContaining('--keep failed') });
});
