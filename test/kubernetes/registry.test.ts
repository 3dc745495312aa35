import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { runScript } from '../support/cli.js';
import { tempFolder } from '../support/temp.js';
import { clusterProject, create, faultsOf, LOGIN, LOGIN_REGISTRY } from './rig.js';

const [HOST] = LOGIN_REGISTRY.split('/');
const LOGINS = JSON.stringify({ auths: { [HOST]: { auth: btoa(`${LOGIN.username}:${LOGIN.password}`) } } });

const withLogins = (text) => ({ env: { DOCKER_CONFIG: tempFolder({ 'config.json': text }) } });

/** A new name each time, since a node does not pull what it has. */
const projectWith = (kubernetes = {}) =>
  clusterProject({ kubernetes: { registry: `${LOGIN_REGISTRY}/${randomUUID()}`, ...kubernetes } });

test('with no login, doctor says that the push fails', async () => {
  expect(await faultsOf(projectWith(), withLogins('{}'))).toMatchObject([
    { name: 'push', fix: expect.stringContaining(`docker login ${HOST}`) },
  ]);
});

test('a pull that fails on the node is an error, and doctor names the key that mends it', async () => {
  const [project, options] = [projectWith(), withLogins(LOGINS)];
  const { json } = await runScript(project, 'true', [], options);
  expect([json.verdict, json.reasons[0].code]).toEqual(['error', 'image_pull_failed']);
  expect(await faultsOf(project, options)).toMatchObject([
    { name: 'pull', fix: expect.stringContaining('image_pull_secrets') },
  ]);
});

test("the push uses the user's login, and the node an image pull secret", async () => {
  await create({ kind: 'Secret', type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': LOGINS } });
  const { json } = await runScript(projectWith({ image_pull_secrets: 'test' }), 'true', [], withLogins(LOGINS));
  expect(json.rounds).toMatchObject([{ exit_code: 0 }]);
});
