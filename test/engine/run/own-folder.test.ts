import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, eventually, readIn, runScript, shellProject } from '../../support/cli.js';
import { writeFiles } from '../../support/temp.js';
import { expectSealed } from '../contract/rig.js';

const KEY = 'sk-made-up-0123456789abcdef';

test('when the user and the subject change the same things, both versions are kept and the run says where', async () => {
  const files = { 'own/both': 'old\n', 'own/theirs': 'old\n', 'own/folder/old': '' };
  const project = shellProject({ sandbox: { transport: 'copy' } }, files);
  const script = 'echo ready; read go; echo "new $KEY" >both; echo new >theirs; rm -r folder\n';
  const args = ['run', '--workspace', 'own', '--shell', '--run-id', 'r', '--remove', '--provider-env', 'KEY'];
  const running = dogfood(project, args, { stdin: 'pipe', env: { KEY } });
  const dir = join(project, '.dogfood/runs/r');
  running.stdin.write(script);
  await eventually(() => readIn(dir, 'out/stdout.log').includes('ready'));
  writeFiles(project, { 'own/both': 'mine\n', 'own/folder/added': 'mine\n' });
  running.stdin.end('\n');
  const { stderr } = await running;

  const own = (path) => readIn(project, `own/${path}`);
  expect([own('both'), own('folder/added'), own('theirs')]).toEqual(['mine\n', 'mine\n', 'new\n']);
  expect(readdirSync(join(project, 'own/folder'))).toEqual(['added']);
  expect(JSON.parse(readIn(dir, 'run.json')).conflicts).toEqual([
    { path: 'both', kept: 'conflicts/1/both' },
    { path: 'folder', kept: null },
  ]);
  expect(readIn(dir, 'conflicts/1/both')).toBe(`new ${'*'.repeat(KEY.length)}\n`);
  expect(stderr).toContain('conflicts/1/both');
  await expectSealed(project, dir);
});

test('a key that was left in the folder keeps a resume without it from sealing it', async () => {
  const project = shellProject({ sandbox: { transport: 'copy' } }, { 'own/file': '' });
  const flags = ['--workspace', 'own', '--provider-env', 'KEY', '--verify', 'false'];
  const { json } = await runScript(project, 'echo "$KEY" >.env', flags, { env: { KEY } });
  expect(json.verdict).toBe('failed');
  const refused = await dogfoodJson(project, ['resume', json.id, '--workspace', 'own']);
  expect([refused.exitCode, refused.json.error.code]).toEqual([2, 'credential_needed']);
  await expectSealed(project, json.dir);
});

test('a folder inside a kept run is refused, as a workspace and as a place for runs', async () => {
  const project = shellProject();
  const { dir } = (await runScript(project, 'true')).json;
  for (const flag of ['--workspace', '--runs-dir']) {
    const { exitCode, json } = await runScript(project, 'touch new', [flag, join(dir, 'workspace')]);
    expect([exitCode, json.error.code]).toEqual([2, 'inside_run']);
  }
  expect(existsSync(join(dir, 'workspace/new'))).toBe(false);
  await expectSealed(project, dir);
});

test.each([
  ['only looks', 'touch a; git status', undefined, 'subject'],
  ['commits too', 'echo mine >b; git add b; git commit -m user', [{ path: '.git', kept: 'conflicts/1/.git' }], 'user'],
])('a repository stays whole if the subject commits and the user %s', async (_what, meanwhile, conflicts, head) => {
  const project = shellProject({ sandbox: { transport: 'copy' } }, { 'own/a': 'old\n' });
  const env = { GIT_AUTHOR_NAME: 'a', GIT_COMMITTER_NAME: 'a', EMAIL: 'a@localhost' };
  const sh = async (line) => (await execa('sh', ['-ec', line], { cwd: join(project, 'own'), env })).stdout;
  await sh('git init -b main; git add a; git commit -m first');
  const running = dogfood(project, ['run', '--workspace', 'own', '--shell', '--run-id', 'r'], { stdin: 'pipe' });
  const dir = join(project, '.dogfood/runs/r');
  running.stdin.write('echo new >n; git add n; git commit -qm subject; echo ready; read go\n');
  await eventually(() => readIn(dir, 'out/stdout.log').includes('ready'));
  await sh(meanwhile);
  running.stdin.end('\n');
  await running;

  expect(JSON.parse(readIn(dir, 'run.json')).conflicts).toEqual(conflicts);
  expect(await sh('git fsck >&2; git log -1 --format=%s; git status --short')).toBe(conflicts ? `${head}\n?? n` : head);
  if (conflicts)
    expect(await sh(`git log -1 --format=%s ${readIn(dir, 'conflicts/1/.git/refs/heads/main')}`)).toBe('subject');
});
