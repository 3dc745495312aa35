import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkBackendChosen } from '../../../src/run/plan/resume.js';
import { Cluster } from '../../../src/sandbox/kubernetes/api/cluster.js';
import { tempFolder } from '../../support/temp.js';

function useKubeconfig(server) {
  const file = join(tempFolder(), 'kubeconfig');
  const clusters = [{ name: 'one', cluster: { server, 'insecure-skip-tls-verify': true } }];
  const contexts = ['staging', 'production'].map((name) => ({ name, context: { cluster: 'one', user: 'me' } }));
  writeFileSync(file, JSON.stringify({ clusters, contexts, users: [{ name: 'me' }], 'current-context': 'staging' }));
  vi.stubEnv('KUBECONFIG', file);
  onTestFinished(() => vi.unstubAllEnvs());
}

test('a context that does not exist is answered with those that do', () => {
  useKubeconfig('https://cluster.invalid');
  expect(() => new Cluster({ context: 'prod' })).toThrow('for the context prod (its contexts: staging, production)');
});

test.each([
  [401, 'Log in to the cluster again, for the context staging'],
  [403, 'If dogfod is the wrong namespace, set namespace under [kubernetes]'],
])('a refusal with %i gives its fix', async (status, fix) => {
  const server = createServer((_, response) => response.writeHead(status).end('{"message":"no"}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  useKubeconfig(`http://127.0.0.1:${server.address().port}`);
  const cluster = new Cluster({ namespace: 'dogfod' });
  await expect(cluster.request('GET', cluster.pods)).rejects.toMatchObject({ hint: expect.stringContaining(fix) });
});

test("a resume moves a cluster's work to Docker only if the flag says so", () => {
  const resume = (name, backend, flag) => () => checkBackendChosen({ engine: { name } }, { backend }, flag);
  expect(resume('kubernetes', 'docker')).toThrow('ran on Kubernetes before');
  expect(resume('kubernetes', 'docker', 'docker')).not.toThrow();
  expect(resume('kubernetes', 'kubernetes')).not.toThrow();
  expect(resume('podman', 'docker')).not.toThrow();
});
