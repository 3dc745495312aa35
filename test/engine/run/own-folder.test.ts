import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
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
