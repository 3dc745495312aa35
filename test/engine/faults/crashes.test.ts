import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { currentOwner } from '../../../src/core/host/owner.js';
import { ls, resume, run } from '../../../src/index.js';
import { removeTree } from '../../../src/tree/remove.js';
import { BASE_IMAGE, dogfoodJson, eventually, runScript, shellProject } from '../../support/cli.js';
import {
  expectSealed,
  isRunning,
  launch,
  leftNothing,
  type PrivateEngine,
  privateEngine,
  resourcesOf,
  SLOW,
  TASK,
  VERIFY,
  withEngine,
} from '../contract/rig.js';

let engine: PrivateEngine;
let env: PrivateEngine['env'];
let smallDisk: string;

beforeAll(async () => {
  // Mounted first, so that the engine sees it too.
  smallDisk = mkdtempSync(join(tmpdir(), 'dogfood-test-'));
  await execa('mount', ['-t', 'tmpfs', '-o', 'size=8m', 'small', smallDisk]);
  engine = await privateEngine();
  env = engine.env;
});

afterAll(async () => {
  await engine?.remove();
  await execa('umount', [smallDisk]).finally(() => rmdirSync(smallDisk));
});

const waiting = (marker) => `sh -c 'echo ready$((1 + 1)); sleep 600; :' ${marker}`;

test.each([
  ['its output', 'bind', 'yes'],
  ['its files', 'bind', 'cat /dev/urandom >file; sleep 1'],
  ['files on their way back', 'copy', 'head -c 20M /dev/urandom >file'],
])('a disk filled by %s is an error, and harms no earlier run', async (_what, transport, script) => {
  const project = shellProject({ sandbox: { transport } }, TASK);
  const runs = mkdtempSync(join(smallDisk, 'runs'));
  onTestFinished(() => removeTree(runs));
  const flags = [...VERIFY, '--runs-dir', runs];
  const earlier = await runScript(project, 'echo 42 >answer', flags, { env });
  const run = launch(project, script, flags, { env });
  const { json, exitCode } = await run.ended;
  expect(json).toMatchObject({ verdict: 'error', isolation: { transport } });
  expect(json.reasons[0].code).toBe('disk_full');
  expect(exitCode).toBe(125);
  await leftNothing(run.pid, runs, env);
  await expectSealed(project, earlier.json.dir);
  expect((await dogfoodJson(project, ['rm', json.id, '--runs-dir', runs])).exitCode).toBe(0);
});

test('a disk that is full from the start gives disk_full, and leaves no run that looks live', async () => {
  const source = shellProject();
  const runsDir = mkdtempSync(join(smallDisk, 'runs'));
  onTestFinished(() => removeTree(runsDir));
  vi.stubEnv('DOCKER_HOST', env.DOCKER_HOST);
  onTestFinished(() => vi.unstubAllEnvs());
  const options = { source, runsDir, fixture: join(source, 'task'), prompt: 'true', verify: 'false' };
  const { id } = await run(options);
  const filler = join(runsDir, 'filler');
  expect(() => writeFileSync(filler, Buffer.alloc(9 * 2 ** 20))).toThrow('ENOSPC');

  await expect(run(options)).rejects.toMatchObject({ name: 'DogfoodError', code: 'disk_full' });
  await expect(resume({ source, runsDir, run: id })).rejects.toMatchObject({ name: 'DogfoodError', code: 'disk_full' });
  expect(ls({ source, runsDir }).runs).toMatchObject([{ id, state: expect.not.stringMatching('running') }]);
  rmSync(filler);
  expect((await resume({ source, runsDir, run: id })).rounds).toHaveLength(2);
});

test('clean removes what a dead launcher left, and spares the live, the far and the foreign', async () => {
  const project = shellProject({ sandbox: { transport: 'copy' } });
  const live = launch(project, waiting('live'), [], { env });
  await live.said('ready2');
  const [machine, boot] = currentOwner().split('.');
  const dead = [machine, boot, process.pid, 'an earlier process'.length].join('.');
  const owners = { dead, far: `another-machine.${boot}.1.1` };
  const docker = async (...args) => (await execa('docker', args, { env })).stdout;
  const made = {};
  for (const name of ['dead', 'far', 'foreign']) {
    const labels = owners[name] ? ['--label=dogfood.session=s', `--label=dogfood.owner=${owners[name]}`] : [];
    await docker('volume', 'create', ...labels, `dogfood-${name}`);
    made[name] = await docker('create', ...labels, '-v', `dogfood-${name}:/data`, BASE_IMAGE, 'true');
    mkdirSync(join(project, '.dogfood/scratch', `${owners[name] ?? name}-abcdef`));
  }
  const everything = async () => [
    ...(await docker('ps', '-aq', '--no-trunc')).split('\n'),
    ...(await docker('volume', 'ls', '-q')).split('\n'),
    ...readdirSync(join(project, '.dogfood/scratch')),
  ];
  const before = await everything();
  const planned = await dogfoodJson(project, ['clean', '--dry-run'], { env });
  expect((await everything()).sort()).toEqual(before.sort());
  expect((await dogfoodJson(project, ['clean'], { env })).json).toEqual(planned.json);
  const after = await everything();
  expect(before.filter((one) => !after.includes(one)).sort()).toEqual(
    [made.dead, 'dogfood-dead', `${dead}-abcdef`].sort(),
  );
});

test('an engine that dies gives an error; once it is back, nothing is left and the run resumes', async () => {
  const marker = randomUUID();
  const project = shellProject({}, TASK);
  const run = launch(
    project,
    `[ -e /state/again ] || { touch /state/again; ${waiting(marker)}; }; echo 42 >answer`,
    VERIFY,
    { env },
  );
  await run.said('ready2');
  engine.signal('SIGKILL');
  const { json, exitCode } = await run.ended;
  expect(json).toMatchObject({
    verdict: 'error',
    rounds: [{ stop: 'lost' }],
    reasons: [{ code: 'engine_unreachable' }],
  });
  expect(exitCode).toBe(125);
  const meanwhile = await runScript(project, 'true', [], { env });
  expect(meanwhile).toMatchObject({ exitCode: 125, json: { error: { code: 'engine_unreachable' } } });

  await engine.start();
  await leftNothing(run.pid, project, env);
  expect(isRunning(marker)).toBe(false);
  expect((await dogfoodJson(project, ['resume', json.id], { env })).json.verdict).toBe('passed');
});

test.each([
  ['shuts down', () => engine.signal('SIGTERM')],
  ['is stopped after the processes of its containers', () => engine.stop()],
])('an engine that %s in mid-run gives an error, and the run resumes', async (_how, stop) => {
  const project = shellProject({}, TASK);
  const script = `[ -e /state/again ] || { touch /state/again; ${waiting('restarted')}; }; echo 42 >answer`;
  const run = launch(project, script, VERIFY, { env });
  await run.said('ready2');
  await stop();
  const { json } = await run.ended;
  await engine.stop();
  await engine.start();
  expect(json).toMatchObject({ verdict: 'error', rounds: [{ stop: 'lost' }] });
  expect((await dogfoodJson(project, ['resume', json.id], { env })).json.verdict).toBe('passed');
});

test('a container that someone else removes is an error', async () => {
  const project = shellProject({}, TASK);
  const run = launch(project, `echo 42 >answer; ${waiting('removed')}`, VERIFY, { env });
  await run.said('ready2');
  const subject = (await resourcesOf(run.pid, env)).find(({ labels }) => labels['dogfood.role'] === 'subject');
  await withEngine(env, (client) => client.remove(subject));
  expect((await run.ended).json).toMatchObject({ verdict: 'error', reasons: [{ code: 'container_lost' }] });
  await leftNothing(run.pid, project, env);
});

if (SLOW) {
  test('an engine that freezes gives an error, and its container goes once it thaws', async () => {
    const marker = randomUUID();
    const project = shellProject();
    const run = launch(project, waiting(marker), [], { env });
    await run.said('ready2');
    engine.signal('SIGSTOP');
    const { json } = await run.ended.finally(() => engine.signal('SIGCONT'));
    expect(json.verdict).toBe('error');
    expect(json.reasons[0].message).toContain('does not answer');
    await eventually(() => !isRunning(marker));
    await leftNothing(run.pid, project, env);
  });
}
