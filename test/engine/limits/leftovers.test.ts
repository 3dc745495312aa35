import { copyFileSync, cpSync, existsSync, lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { REPO, readIn, runScript, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { meddler } from '../contract/meddler.js';
import { resourcesOf, scratchOf, TASK, TRANSPORTS, VERIFY } from '../contract/rig.js';

/** Has no passwd entry. */
const STRANGER = 43_210;

const MESS = `
import os, socket, sys
def write(path, data=b"x"):
    with open(path, "wb") as file: file.write(data)
write("answer", b"42")
write("huge"); os.truncate("huge", 2**40)
os.mkfifo("pipe"); socket.socket(socket.AF_UNIX).bind("socket")
os.symlink(sys.argv[1], "outside"); os.symlink("loop", "loop"); os.symlink("../../..", "up")
for name in (b"bad\\xff\\xfe", b"\\x1b]0;title\\x07\\x1b[2J", b"new\\nline\\\\", b"-rf", b"n" * 255): write(name)
write("setuid"); os.chmod("setuid", 0o4755)
os.makedirs("locked/inner"); write("locked/inner/file")
for path in ("locked/inner/file", "locked/inner", "locked"): os.chmod(path, 0)
os.mkdir("listed"); write("listed/file"); os.chmod("listed", 0o444)
os.makedirs("/home/dogfood/go/pkg"); write("/home/dogfood/go/pkg/mod"); os.chmod("/home/dogfood/go/pkg", 0o555)
for _ in range(300):
    os.mkdir("deep" * 5); os.chdir("deep" * 5)
write("bottom"); os.chmod(".", 0)
for path in ("/workspace", "/state"): os.chmod(path, 0)
`;

/** Runs a copy of the package as that user, who may not be able to read our checkout or our Node. */
async function launcherAs(uid, project) {
  if (uid === 0) return { node: process.execPath, root: REPO, env: {} };
  const root = tempFolder();
  for (const path of ['package.json', 'dist', 'docker'])
    cpSync(join(REPO, path), join(root, path), { recursive: true });
  copyFileSync(process.execPath, join(root, 'node'));
  const door = await meddler();
  await execa('chown', ['-R', `${uid}:${uid}`, root, project, door.folder]);
  return { node: join(root, 'node'), root, env: { ...door.env, HOME: root } };
}

async function userIn(uid, project) {
  const { node, root, env } = await launcherAs(uid, project);
  const options = { uid, gid: uid, env, cwd: project, reject: false, stdin: 'ignore' };
  return {
    cli: (command, ...args) => execa(node, [join(root, 'dist/dogfood.cjs'), command, ...args], options),
    checkSums: (cwd) => execa('sha256sum', ['--check', '--quiet', 'SHA256SUMS'], { ...options, cwd }),
  };
}

describe.each([0, STRANGER])('for a launcher with uid %i', (uid) => {
  test.each(TRANSPORTS)('any mess is collected or reported, sealed and removed (%s)', async (transport) => {
    const outside = tempFolder({ precious: 'untouched' });
    const subject = { command: ['python3', '-c', MESS, outside] };
    const project = shellProject({ subject, sandbox: { transport } }, TASK);
    const { cli, checkSums } = await userIn(uid, project);

    const running = cli('run', '--output', 'json', '--fixture', 'task', ...VERIFY, '--', 'unused');
    const { stdout, stderr } = await running;
    const run = JSON.parse(stdout);
    expect(run, stderr).toMatchObject({ verdict: 'passed', isolation: { transport } });
    expect(run.isolation.user).toBe(uid ? `${uid}:${uid}` : '10001:10001');
    const reported = run.uncollected.map(({ path }) => path.replace(/(\/(deep)+)+$/, '/deep...')).sort();
    const left = ['deep...', 'huge', 'pipe', ...(transport === 'bind' ? ['socket'] : [])];
    expect(reported).toEqual(left.map((name) => `workspace/${name}`));
    const collected = ['bad\udcff\udcfe', '\x1b]0;title\x07\x1b[2J', 'new\nline\\', 'locked/inner/file', 'listed/file'];
    expect(run.changes.added).toEqual(expect.arrayContaining([...collected, '-rf', 'loop', 'outside', 'up']));
    expect(readlinkSync(join(run.dir, 'workspace/outside'))).toBe(outside);
    expect(lstatSync(join(run.dir, 'workspace/answer')).uid).toBe(uid || 10001);
    expect(stderr + (await cli('show', 'last')).stdout).not.toContain('\x07');
    expect([...(await resourcesOf(running.pid)), ...scratchOf(project)]).toEqual([]);

    expect(await checkSums(run.dir)).toMatchObject({ exitCode: 0 });
    for (const command of ['audit', 'verify', 'rm']) expect(await cli(command, 'last')).toMatchObject({ exitCode: 0 });
    expect(existsSync(run.dir)).toBe(false);
    expect(readIn(outside, 'precious')).toBe('untouched');
  });
});

test('a folder that is closed to the launcher does not stop it from measuring the rest', async () => {
  const project = shellProject({ sandbox: { max_workspace: '1m' } });
  const { cli } = await userIn(STRANGER, project);
  const script = 'mkdir -p a/b; chmod 444 a; chmod 0 /state; head -c 2M /dev/urandom >file';
  const { stdout } = await cli('run', '--output', 'json', '--fixture', 'task', '--', script);
  expect(JSON.parse(stdout).rounds).toMatchObject([{ stop: 'limit' }]);
});

test('a large sparse file is reported and left as it is', async () => {
  const { json } = await runScript(shellProject(), 'truncate -s 900M holes');
  expect(json.uncollected).toEqual([{ path: 'workspace/holes', why: expect.stringContaining('holes') }]);
  expect(lstatSync(join(json.dir, 'workspace/holes'))).toMatchObject({ size: 900 * 2 ** 20, blocks: 0 });
});
