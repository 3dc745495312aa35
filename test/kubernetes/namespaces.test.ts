import { expect, test } from 'vitest';
import { launch } from '../engine/contract/rig.js';
import { saidBy, tasks } from '../engine/suite/project.js';
import { dogfoodJson, runScript } from '../support/cli.js';
import { clusterProject, create, kubectl, release, subjectPod, until, WAIT } from './rig.js';

test.each([{ 'requests.cpu': 8 }, { 'limits.cpu': 16 }])('a quota of %j needs no LimitRange', async (hard) => {
  await create({ kind: 'ResourceQuota', spec: { hard } });
  await until(() => kubectl(['get', 'quota', 'test', '--output', 'jsonpath={.status.hard}']));
  const { json, stderr } = await runScript(clusterProject(), 'true', ['--verify', 'true']);
  expect(json.verdict, stderr).toBe('passed');
  expect(json.isolation.cpus).toBe('limits.cpu' in hard ? 1 : null);
});

test.each([{ min: { memory: '100Mi' } }, { min: { cpu: '50m' } }, { maxLimitRequestRatio: { memory: 2 } }])(
  'a LimitRange with %j lets the helper in',
  async (rule) => {
    await create({ kind: 'LimitRange', spec: { limits: [{ type: 'Container', ...rule }] } });
    const { json, stderr } = await runScript(clusterProject(), 'true', ['--verify', 'true']);
    expect(json.verdict, stderr).toBe('passed');
  },
);

test("the helper does not reserve a LimitRange's most CPU", async () => {
  await create({ kind: 'LimitRange', spec: { limits: [{ type: 'Container', max: { cpu: '500m' } }] } });
  const project = clusterProject();
  const run = launch(project, WAIT);
  await until(() => saidBy(project, 'ready'));
  const { containers } = (await subjectPod(run.pid)).spec;
  expect(containers.map(({ resources }) => resources.requests.cpu).sort()).toEqual(['10m', '500m']);
  await release(run.pid);
  await run.ended;
});

test('a pod asks an autoscaler to leave it, and has the annotations of the project', async () => {
  const project = clusterProject({ kubernetes: { annotations: { 'example.com/team': 'agents' } } });
  const run = launch(project, WAIT);
  await until(() => saidBy(project, 'ready'));
  expect((await subjectPod(run.pid)).metadata.annotations).toEqual({
    'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
    'karpenter.sh/do-not-disrupt': 'true',
    'example.com/team': 'agents',
  });
  await release(run.pid);
  await run.ended;
});

test('a namespace that does not exist stops a suite before any push, with no second try', async () => {
  const project = clusterProject({ kubernetes: { namespace: 'absent' } }, tasks({ a: 'true', b: 'true', c: 'true' }));
  const { json, stderr, exitCode } = await dogfoodJson(project, ['suite', 'tasks', '--jobs', '1']);
  expect(exitCode).toBe(125);
  expect(json.runs).toMatchObject([{ verdict: 'error', reason: { message: expect.stringContaining('absent') } }]);
  expect(json.set_aside ?? []).toEqual([]);
  expect(stderr).not.toContain('pushing');
});
