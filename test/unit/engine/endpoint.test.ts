import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/core/digest.js';
import { findEndpoint, isLocal } from '../../../src/engine/endpoint.js';
import { tempFolder } from '../../support/temp.js';

function configWith(contexts, files = {}) {
  const metas = Object.entries(contexts).map(([name, Host]) => [
    `contexts/meta/${sha256(name)}/meta.json`,
    JSON.stringify({ Endpoints: { docker: { Host } } }),
  ]);
  return tempFolder({ 'config.json': '{"currentContext":"current"}', ...Object.fromEntries(metas), ...files });
}

test("the order is the Docker CLI's", () => {
  const DOCKER_CONFIG = configWith({ current: 'unix:///current.sock', named: 'ssh://me@named.invalid' });
  const url = (env) => findEndpoint({ DOCKER_CONFIG, ...env }).url;
  expect(url({ DOCKER_HOST: 'unix:///host.sock', DOCKER_CONTEXT: 'named' })).toBe('unix:///host.sock');
  expect(url({ DOCKER_HOST: '', DOCKER_CONTEXT: 'named' })).toBe('ssh://me@named.invalid');
  expect(url({})).toBe('unix:///current.sock');
  expect(url({ DOCKER_CONTEXT: 'default' })).toBe('unix:///var/run/docker.sock');
});

test('a context brings its own certificates, and takes none from the environment', () => {
  const folder = `contexts/tls/${sha256('current')}/docker`;
  const DOCKER_CONFIG = configWith(
    { current: 'tcp://a.invalid', plain: 'tcp://b.invalid' },
    { [`${folder}/ca.pem`]: '' },
  );
  const env = { DOCKER_CONFIG, DOCKER_TLS_VERIFY: '1', DOCKER_CERT_PATH: '/elsewhere' };
  expect(findEndpoint(env).tls).toEqual({ folder: join(DOCKER_CONFIG, folder), verify: true });
  expect(findEndpoint({ ...env, DOCKER_CONTEXT: 'plain' }).tls).toBeUndefined();
});

test('relative paths are made absolute', () => {
  expect(findEndpoint({ DOCKER_HOST: 'unix://a.sock' }).url).toBe(`unix://${resolve('a.sock')}`);
  const { tls } = findEndpoint({ DOCKER_HOST: 'a.invalid:2376', DOCKER_TLS_VERIFY: 'yes', DOCKER_CERT_PATH: 'certs' });
  expect(tls).toEqual({ folder: resolve('certs'), verify: true });
});

test.each([
  [{ DOCKER_HOST: 'npipe:////./pipe/docker' }, {}, 'bad_endpoint'],
  [{ DOCKER_HOST: 'tcp://a.invalid:port' }, {}, 'bad_endpoint'],
  [{ DOCKER_HOST: '/run/docker.sock' }, {}, 'bad_endpoint'],
  [{ DOCKER_CONTEXT: 'gone' }, {}, 'no_context'],
  [{}, { 'config.json': '{"auths": made-up-login' }, 'bad_docker_config'],
])('%o with %o is refused', (env, files, code) => {
  const refusal = expect.objectContaining({ code, message: expect.not.stringContaining('made-up-login') });
  expect(() => findEndpoint({ DOCKER_CONFIG: tempFolder(files), ...env })).toThrow(refusal);
});

test('only a socket or a loopback address may share our files', () => {
  const urls = ['unix:///a', 'tcp://localhost:1', 'tcp://[::1]:1', 'tcp://localhost.invalid', 'ssh://localhost'];
  expect(urls.map((url) => isLocal({ url, origin: '' }))).toEqual([true, true, true, false, false]);
});
