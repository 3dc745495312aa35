import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { MIB } from '../../src/core/text/units.js';
import { expectSealed, launch } from '../engine/contract/rig.js';
import { codes, fixtureFiles, GRANT } from '../engine/environment/rig.js';
import { saidBy, tasks } from '../engine/suite/project.js';
import { BASE_IMAGE, dogfoodJson, readIn, runScript } from '../support/cli.js';
import {
  cluster,
  clusterProject,
  create,
  kubectl,
  nothingLeftOf,
  objectsOf,
  REGISTRY,
  release,
  start,
  subjectPod,
  until,
  WAIT,
} from './rig.js';

async function restart(part) {
  await cluster('down', [part], { reject: false });
  await cluster('up', [part]);
  const taints = ['get', 'node', 'node', '--output', 'jsonpath={.spec.taints}'];
  await until(async () => (await kubectl(['get', '--raw', '/readyz'])) && !(await kubectl(taints)));
}

/** It answers nothing, and closes no connection, until the test ends. */
async function freeze(part) {
  onTestFinished(() => restart(part));
  await cluster('freeze', [part]);
}

async function waitingRun(options = {}) {
  const project = clusterProject();
  const run = launch(project, WAIT, [], options);
  await until(() => saidBy(project, 'ready'));
  return { ...run, project };
}

async function expectError({ ended, project }, code) {
  const { json, stderr, exitCode } = await ended;
  expect([json.verdict, json.reasons[0].code, exitCode], stderr).toEqual(['error', code, 125]);
  await expectSealed(project, json.dir);
  return json;
}

test('a pod that is evicted as in a drain is an error', async () => {
  const run = await waitingRun();
  const { name } = (await subjectPod(run.pid)).metadata;
  const input = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  await kubectl(['create', '--raw', `/api/v1/namespaces/dogfood/pods/${name}/eviction`, '--filename', '-'], { input });
  expect(readIn((await expectError(run, 'pod_evicted')).dir, 'out/stdout.log')).toBe('ready\n');
  await nothingLeftOf(run.pid);
});

test('a pod that the kubelet evicts for its use of the disk is an error', async () => {
  await create({
    kind: 'LimitRange',
    spec: { limits: [{ type: 'Container', default: { 'ephemeral-storage': '20Mi' } }] },
  });
  const project = clusterProject();
  const run = launch(project, `head -c 100M /dev/zero >large; ${WAIT}`);
  const { reasons } = await expectError({ ...run, project }, 'pod_evicted');
  expect(reasons[0].message).toContain('ephemeral');
  await nothingLeftOf(run.pid);
});

test('a pod that is deleted with no grace is an error, and the run can be resumed', async () => {
  const project = clusterProject();
  const run = launch(project, WAIT);
  await until(() => saidBy(project, 'ready'));
  await kubectl(['delete', 'pod', (await subjectPod(run.pid)).metadata.name, '--force']);
  const { dir } = await expectError({ ...run, project }, 'pod_deleted');
  const resumed = start(project, ['resume', 'last']);
  await until(() => readIn(dir, 'out/stdout.log') === 'ready\nready\n');
  await release(resumed.pid);
  expect(JSON.parse((await resumed).stdout).rounds.at(-1)).toMatchObject({ stop: 'exited', exit_code: 0 });
});

test('a node that stops answering is an error', async () => {
  const run = await waitingRun();
  onTestFinished(() => nothingLeftOf(run.pid));
  await freeze('kubelet');
  await expectError(run, 'node_lost');
});

test('a connection that is cut is an error', async () => {
  const run = await waitingRun();
  await restart('connection');
  await expectError(run, 'connection_lost');
  await nothingLeftOf(run.pid);
});

test('a connection that falls silent is an error, and the launcher does not wait for ever', async () => {
  const run = await waitingRun();
  await freeze('connection');
  await expectError(run, 'connection_lost');
  await nothingLeftOf(run.pid);
});

test('a suite outlasts a restart of the API server, and counts only the second try', async () => {
  const project = clusterProject({}, tasks({ wait: WAIT }));
  const suite = start(project, ['suite', 'tasks']);
  await until(() => saidBy(project, 'ready') === 1);
  const { name } = (await subjectPod(suite.pid)).metadata;
  await restart('apiserver');
  await until(() => saidBy(project, 'ready') === 2);
  await until(async () => (await objectsOf(suite.pid)).every(({ metadata }) => metadata.name !== name));
  await release(suite.pid);
  expect(JSON.parse((await suite).stdout)).toMatchObject({
    runs: [{ verdict: 'passed' }],
    set_aside: [{ verdict: 'error', reason: { code: 'connection_lost' } }],
  });
  await nothingLeftOf(suite.pid);
});

const OBSTACLES = {
  async quota() {
    const remove = await create({ kind: 'ResourceQuota', spec: { hard: { pods: 0 } } });
    await until(() => kubectl(['get', 'quota', 'test', '--output', 'jsonpath={.status.hard}']));
    return remove;
  },
  async 'Insufficient memory'() {
    const memory = await kubectl(['get', 'node', 'node', '--output', 'jsonpath={.status.allocatable.memory}']);
    const filler = { name: 'filler', image: REGISTRY.replace(/\w+$/, 'pause'), resources: { requests: { memory } } };
    const metadata = { name: 'filler', namespace: 'dogfood-root' };
    const remove = await create({ kind: 'Pod', metadata, spec: { containers: [filler] } });
    await kubectl(['wait', '--for=condition=Ready', '--timeout=2m', '--namespace', metadata.namespace, 'pod/filler']);
    return remove;
  },
};

test.each(Object.keys(OBSTACLES))('a wait for "%s" is shown, and takes nothing from the time limit', async (reason) => {
  const remove = await OBSTACLES[reason]();
  const run = launch(clusterProject(), 'true', ['--timeout', '10s']);
  await run.said(reason);
  await sleep(11_000);
  await remove();
  expect((await run.ended).json.rounds).toMatchObject([{ stop: 'exited', exit_code: 0 }]);
});

test('Ctrl-C ends a wait for room, and leaves nothing', async () => {
  const run = launch(clusterProject({ kubernetes: { node_selector: { pool: 'absent' } } }), 'true');
  await run.said('selector');
  run.kill('SIGINT');
  expect((await run.ended).json.verdict).toBe('incomplete');
  await nothingLeftOf(run.pid);
});

test('after a SIGKILL of the launcher, its pods are gone within 20 s', async () => {
  const run = await waitingRun();
  await subjectPod(run.pid);
  run.kill('SIGKILL');
  await nothingLeftOf(run.pid, 20_000);
});

test("when the launcher's machine vanishes, the cluster removes its pods by itself", async () => {
  // The launcher is process 1 of a pid namespace, so that its reaper dies with it.
  const run = await waitingRun({ wrapper: ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc'] });
  await freeze('connection');
  run.kill('SIGKILL');
  await run.ended;
  await subjectPod(1);
  await nothingLeftOf(1);
});

test('clean removes the pods of a dead launcher whose reaper could not', async () => {
  const run = await waitingRun();
  const { name } = (await subjectPod(run.pid)).metadata;
  const children = readFileSync(`/proc/${run.pid}/task/${run.pid}/children`, 'utf8').trim().split(' ');
  for (const pid of [...children, run.pid]) process.kill(Number(pid), 'SIGKILL');
  await run.ended;
  expect((await dogfoodJson(run.project, ['clean'])).json.containers).toContain(name);
  expect((await objectsOf(run.pid)).filter(({ kind }) => kind === 'Pod')).toEqual([]);
});

test('a reader that takes nothing costs the launcher no memory, and no output is lost', async () => {
  const project = clusterProject();
  const script = `yes a line of output | head -c 600M; ${WAIT}`;
  const run = start(project, ['run', '--fixture', 'task', '--run-id', 'flood', '--', script], { buffer: false });
  // Without a listener, execa would drain them.
  for (const stream of [run.stdout, run.stderr]) stream.on('readable', () => {});
  const log = join(project, '.dogfood/runs/flood/out/stdout.log');
  await until(() => statSync(log).size === 600 * MIB + 'ready\n'.length);
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readIn(`/proc/${run.pid}`, 'status'))[1]) * 1024;
  for (const stream of [run.stdout, run.stderr]) stream.removeAllListeners('readable').resume();
  await release(run.pid);
  expect((await run).exitCode).toBe(0);
  expect(peak).toBeLessThan(300 * MIB);
});

test('a node with a higher pids limit is refused, unless the user allows it', async () => {
  const sandbox = { pids: 100 };
  const { json: refused } = await runScript(clusterProject({ sandbox }), 'true');
  expect([refused.verdict, refused.reasons[0].code]).toEqual(['error', 'isolation_not_applied']);
  const { json } = await runScript(clusterProject({ sandbox, kubernetes: { allow_more_pids: true } }), 'true');
  expect([json.isolation.pids, codes(json.warnings)]).toEqual([512, expect.arrayContaining(['more_pids'])]);
});

test('a restricted namespace refuses root, and the hint names the level that allows it', async () => {
  const files = fixtureFiles('root', `FROM ${BASE_IMAGE}\nWORKDIR /app\n`, { environment: { user: 'root' } });
  const { json } = await runScript(clusterProject({}, files), 'true', ['--fixture', 'root', ...GRANT, '--allow-root']);
  expect(json.reasons[0]).toMatchObject({ code: 'pod_refused', hint: expect.stringContaining('baseline') });
});
