import { expect, test } from 'vitest';
import { clusterProject, faultsOf } from './rig.js';

test.each([
  ['no rights', { kubernetes: { namespace: 'default' } }, 'rights', 'create pods/exec', 'dogfood.yaml'],
  ['no registry', { kubernetes: { registry: undefined } }, 'container', 'needs a registry', 'Set registry'],
  ['a context that does not exist', { kubernetes: { context: 'absent' } }, 'endpoint', 'absent', 'KUBECONFIG'],
  ['an open network', { kubernetes: { namespace: 'dogfood-open' } }, 'network policy', 'dogfood-no-network', 'plugin'],
  ['a higher pids limit', { sandbox: { pids: 100 } }, 'pids limit', '512', 'podPidsLimit'],
  ['more memory than any node has', { sandbox: { memory: '9000g' } }, 'pod', 'Insufficient memory', 'quota'],
  ['nesting', { sandbox: { nested: true } }, 'nesting', 'seccomp', '--backend docker'],
])('doctor finds %s, and gives the fix', async (_, config, name, observed, fix) => {
  expect(await faultsOf(clusterProject(config))).toMatchObject([
    { name, observed: expect.stringContaining(observed), fix: expect.stringContaining(fix) },
  ]);
});
