import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { BARE, fixtureFiles, GRANT } from '../engine/environment/rig.js';
import { BASE_IMAGE, CLI, dogfoodJson, REPO, readIn, runScript } from '../support/cli.js';
import { clusterProject } from './rig.js';

test('an image needs no shell, tar or Node, keeps its variables, and has its VOLUME read-only', async () => {
  const Dockerfile = `FROM ${BASE_IMAGE}
RUN mkdir /data && echo shipped >/data/file && chmod 777 /data && rm /bin/sh /bin/dash /bin/bash /bin/tar /usr/local/bin/node
ENV LD_PRELOAD=libm.so.6
VOLUME /data
`;
  const subject = { command: ['python3', '-c', '{prompt}'] };
  const project = clusterProject({ image: {}, subject }, { Dockerfile });
  const script = `import os
print(open("/data/file").read().strip(), os.access("/data", os.W_OK), os.environ["LD_PRELOAD"])
print([name for name in os.environ if "KUBERNETES" in name])
open("made", "w").write("here")`;
  const { json } = await runScript(project, script);
  expect(readIn(json.dir, 'out/stdout.log')).toBe('shipped False libm.so.6\n[]\n');
  expect(readIn(json.dir, 'workspace/made')).toBe('here');
});

test('orphans are reaped, and a fork bomb is ended by the time limit with its files collected', async () => {
  const script = `(true &); sleep 1; ps -eo stat | grep -c Z
    echo kept >locked; chmod 0 locked; mkfifo pipe; truncate -s 2T huge
    exec python3 -c 'import os, time
while True:
    try: os.fork() or time.sleep(600)
    except OSError: time.sleep(0.1)'`;
  const { json } = await runScript(clusterProject({ sandbox: { memory: '1g' } }), script, ['--timeout', '15s']);
  expect(json).toMatchObject({ verdict: 'incomplete', rounds: [{ stop: 'timeout' }] });
  expect(json.uncollected.map(({ path }) => path).sort()).toEqual(['workspace/huge', 'workspace/pipe']);
  expect([readIn(json.dir, 'out/stdout.log'), readFileSync(`${json.dir}/workspace/locked`, 'utf8')]).toEqual([
    '0\n',
    'kept\n',
  ]);
});

test('a shell on a terminal follows resizes, takes Ctrl-C itself and passes on its exit code', async () => {
  const cwd = clusterProject();
  await runScript(cwd, 'true');
  const command = [join(REPO, 'test/engine/run/terminal.py'), process.execPath, CLI, 'shell', 'last'];
  expect((await execa('python3', command, { cwd })).stdout).toMatch(/31 101.*42 120.*alive.*exit code 7$/s);
});

test("the subject is moved into a fixture's own image, which has no Python", async () => {
  const files = fixtureFiles('bare', BARE, { verify: { command: 'test -f made && ! command -v python3' } });
  const project = clusterProject({ subject: { command: ['python3', '-c', '{prompt}'] } }, files);
  const { json } = await runScript(project, 'open("made", "w")', ['--fixture', 'bare', ...GRANT]);
  expect(json).toMatchObject({ verdict: 'passed', environment: { subject: 'moved' } });
});

test("a root subject's service outlives it, though it holds the output open, and its changes are kept", async () => {
  const fixture = `[environment]
image = "${BASE_IMAGE}"
user = "root"
[verify]
command = "pgrep sleep && test -f /srv/made && test ! -e /etc/issue"
`;
  const project = clusterProject(
    { kubernetes: { namespace: 'dogfood-root' } },
    { 'root/fixture.toml': fixture, 'root/workspace/file': '' },
  );
  const flags = ['--fixture', 'root', '--allow-environments', '--allow-root'];
  const { json } = await runScript(project, 'touch /srv/made; rm /etc/issue; sleep 600 &', flags);
  const system_changes = { deleted: 1, left_running: ['sleep'] };
  expect(json).toMatchObject({ verdict: 'passed', environment: { system_changes } });

  const other = await dogfoodJson(project, ['run', ...flags, '--verify-network', 'bridge', '--', 'true']);
  expect(other.json).toMatchObject({ verdict: 'error', reasons: [{ code: 'no_network' }], rounds: [] });
});
