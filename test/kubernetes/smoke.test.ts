// CI runs the test here that is not slow. Nothing here depends on how long a step takes.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectSealed, launch, TASK, VERIFY } from '../engine/contract/rig.js';
import { saidBy, tasks } from '../engine/suite/project.js';
import { dogfoodJson, readIn, runScript } from '../support/cli.js';
import { origin } from '../unit/gateway/rig.js';
import { CLUSTER, clusterProject, kubectl, nothingLeftOf, release, start, subjectPod, until, WAIT } from './rig.js';

async function filesHolding(text, folders) {
  const args = ['-rlaF', '--devices=skip', '--', text, ...folders.map((folder) => `${CLUSTER}/${folder}`)];
  return (await execa('grep', args, { reject: false })).stdout;
}

test('a run passes in a restricted namespace, by digest, and no key shows anywhere in the cluster', async () => {
  const env = { MODEL_KEY: 'made-up-model-key-0123456789', FORWARDED: 'made-up-forwarded-key-0123456789' };
  const upstream = await origin();
  const project = clusterProject(
    {
      subject: { env: { URL: '{model_url}' }, provider_env: ['FORWARDED'] },
      model: { upstream: upstream.url, key_env: 'MODEL_KEY' },
    },
    TASK,
  );
  const script = `curl -sS -o /dev/null -H "authorization: Bearer $MODEL_KEY" -d {} "$URL/responses"
    echo "$FORWARDED"; test -e /var/run/secrets/kubernetes.io || echo 42 >answer; ${WAIT}`;
  const run = launch(project, script, VERIFY, { env });
  await until(() => saidBy(project, 'ready'));

  // The API server's store and audit trail, every part's log, and what the kubelet keeps of each container's output.
  const places = ['state/etcd', 'logs'];
  const pod = await subjectPod(run.pid);
  for (const place of places) expect(await filesHolding(pod.metadata.name, [place])).not.toBe('');
  for (const key of Object.values(env)) expect(await filesHolding(key, places)).toBe('');
  await release(run.pid);

  const { json, stderr } = await run.ended;
  expect(json, stderr).toMatchObject({ verdict: 'passed', isolation: { backend: 'kubernetes' } });
  const { image } = pod.spec.containers.find(({ name }) => name === 'sandbox');
  expect(json.isolation.image_digest).toContain(image.split('@')[1]);
  expect(readIn(json.dir, 'out/stdout.log')).toBe('[masked FORWARDED]\nready\n');
  expect(upstream.seen).toMatchObject([{ headers: { authorization: `Bearer ${env.MODEL_KEY}` } }]);
  await expectSealed(project, json.dir);
  await nothingLeftOf(run.pid);
});

test('a trial whose pod is deleted is an error, and is tried again', { tags: 'slow' }, async () => {
  const project = clusterProject({}, tasks({ wait: WAIT }));
  const suite = start(project, ['suite', 'tasks']);
  await until(() => saidBy(project, 'ready') === 1);
  await kubectl(['delete', 'pod', (await subjectPod(suite.pid)).metadata.name, '--wait=false']);
  await until(() => saidBy(project, 'ready') === 2);
  await release(suite.pid);
  expect(JSON.parse((await suite).stdout)).toMatchObject({
    runs: [{ verdict: 'passed' }],
    set_aside: [{ verdict: 'error', reason: { code: 'pod_deleted' } }],
  });
  await nothingLeftOf(suite.pid);
});

test('where the network policy does nothing, the subject never starts', { tags: 'slow' }, async () => {
  const { json } = await runScript(clusterProject({ kubernetes: { namespace: 'dogfood-open' } }), 'echo started');
  expect([json.verdict, json.reasons[0].code]).toEqual(['error', 'network_open']);
  expect(JSON.stringify(json.reasons)).toContain('dogfood-no-network');
  expect(readIn(json.dir, 'out/stdout.log')).toBe('');
});

test('doctor finds nothing wrong with the shipped Role and policy', { tags: 'slow' }, async () => {
  const { json } = await dogfoodJson(clusterProject(), ['doctor']);
  expect(json.checks.filter(({ status }) => status === 'fault')).toEqual([]);
  expect(json.checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['rights', 'push', 'pull', 'network policy']),
  );
});
