import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, readIn, runScript, shellProject } from '../../support/cli.js';

const KEY = 'sk-made-up/0123456789+abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJ';
const FORWARD = ['--provider-env', 'KEY'];

function filesHolding(folder, text) {
  return spawnSync('grep', ['-rlaF', '--', text, folder], { encoding: 'utf8' }).stdout;
}

test('a forwarded key is in no output and no kept file, in any form, and the run says where it was', async () => {
  const script = `
    printf %s "$KEY" | head -c 20; sleep 0.2; printf '%s\\n' "$KEY" | tail -c +21
    echo "user:$KEY" | base64 >&2
    node -e 'console.log(encodeURIComponent(process.env.KEY))'
    echo "$KEY" | tee ~/.token /state/token notes.txt >/dev/null
    git config remote.origin.url "https://x:$KEY@localhost/"
    ln -s "$KEY" link; touch "$(printf %s "$KEY" | base64 -w0 | tr / _)"
    { head -c 1048560 /dev/zero; echo "$KEY"; } > big.bin
    env | cut -d= -f1 > names.txt`;
  const project = shellProject();
  const verify = 'cat notes.txt; test -z "$KEY" && grep -q ^sk- notes.txt';
  const env = { KEY, UNNAMED: 'made-up-too' };
  const { json, stdout, stderr } = await runScript(project, script, [...FORWARD, '--verify', verify], { env });

  expect(json.verdict).toBe('passed');
  const parts = [
    KEY.slice(0, 10),
    KEY.slice(-20),
    Buffer.from(KEY).toString('base64').slice(0, 12),
    Buffer.from(`user:${KEY}`).toString('base64').slice(12, 30),
  ];
  for (const part of parts) {
    expect(stdout + stderr).not.toContain(part);
    expect(filesHolding(join(project, '.dogfood'), part)).toBe('');
  }
  expect(readIn(json.dir, 'out/stdout.log')).toBe('[masked KEY]\n[masked KEY]\n');
  expect(readIn(json.dir, 'workspace/notes.txt')).toBe(`${'*'.repeat(KEY.length)}\n`);
  expect(readIn(json.dir, 'workspace/names.txt')).not.toContain('UNNAMED');
  const places = [
    'home/.token',
    'state/token',
    'workspace/.git/config',
    'workspace/big.bin',
    'workspace/link',
    'out/stderr.log',
  ];
  expect(json.credentials_found).toEqual(
    expect.arrayContaining(places.map((path) => ({ name: 'KEY', path, scrubbed: true }))),
  );
  expect(json.warnings.map(({ code }) => code)).toEqual(expect.arrayContaining(['no_way_out', 'credential_found']));
  execFileSync('sha256sum', ['-c', 'SHA256SUMS'], { cwd: json.dir });
  expect((await dogfood(project, ['audit', 'last'])).exitCode).toBe(0);
});

test("in a folder of the user's own, the key is reported and left, and still not kept", async () => {
  const project = shellProject({}, { 'task/.env': `KEY=${KEY}\n` });
  const flags = [...FORWARD, '--workspace', 'task', '--protect', '.env'];
  const { json } = await runScript(project, 'echo "$KEY" > leak', flags, { env: { KEY } });
  expect(json.changes).toEqual({ added: ['leak'], modified: [], deleted: [] });
  expect(json.tampered).toEqual([]);
  expect(readIn(project, 'task/leak')).toBe(`${KEY}\n`);
  expect(json.credentials_found).toContainEqual({ name: 'KEY', path: 'workspace/leak', scrubbed: false });
  expect(filesHolding(join(project, '.dogfood'), KEY)).toBe('');
});

test("a key is not left in the tests' copy of a workspace that takes long to delete", async () => {
  const project = shellProject();
  const script = 'seq 6000 | xargs touch; for n in $(seq 1 100 6000); do echo "$KEY" >$n; done';
  const { json } = await runScript(project, script, ['--verify', 'true', ...FORWARD], {
    env: { KEY },
  });
  expect(readdirSync(join(project, '.dogfood/scratch'))).toEqual([]);
  expect([json.verification.exit_code, json.credentials_found.length]).toEqual([0, 60]);
  expect(filesHolding(join(project, '.dogfood'), KEY)).toBe('');
});

test('a value too short to be a key is reported and changes nothing', async () => {
  const { json } = await runScript(shellProject(), 'echo "$KEY task" | tee out', FORWARD, { env: { KEY: 'task' } });
  expect(readIn(json.dir, 'workspace/out')).toBe('task task\n');
  expect(json.credentials_found).toEqual([{ name: 'KEY', path: 'workspace/out', scrubbed: false }]);
});
