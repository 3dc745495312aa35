import { once } from 'node:events';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Cluster } from '../../../src/sandbox/kubernetes/api/cluster.js';
import { exec } from '../../../src/sandbox/kubernetes/api/exec.js';
import { tempFolder } from '../../support/temp.js';

afterEach(() => void vi.unstubAllEnvs());

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

/** It answers with the token that it got, if that is not among the refused ones. */
async function apiServer() {
  const refused = new Set();
  const port = await listen(
    createServer(({ headers }, response) => {
      const token = headers.authorization?.replace('Bearer ', '') ?? 'none';
      response.writeHead(refused.has(token) ? 401 : 200).end(JSON.stringify(token));
    }),
  );
  return { refused, port, url: `http://127.0.0.1:${port}` };
}

function kubeconfig(server, user, name = 'main') {
  return JSON.stringify({
    clusters: [{ name, cluster: { server, 'insecure-skip-tls-verify': true } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    users: [{ name, user }],
    'current-context': name,
  });
}

function clusterOf(files, names = ['config']) {
  const folder = tempFolder(files);
  if (files.login) chmodSync(join(folder, 'login'), 0o755);
  vi.stubEnv('KUBECONFIG', names.map((name) => name && join(folder, name)).join(':'));
  const cluster = new Cluster({});
  return { cluster, folder, whoAmI: () => cluster.request('GET', '/api') };
}

const COUNTING = `#!/bin/sh
cd "$(dirname "$0")"; echo "$KUBERNETES_EXEC_INFO" >>calls
printf '{"status":{"token":"%s-%d"%s}}' "$1" "$(wc -l <calls)" "$MORE"`;
const program = (more = {}) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './login', args: ['made-up'], ...more },
});

test('of several files, missing and empty ones are passed over, and the first of each name counts', async () => {
  const { url } = await apiServer();
  const files = {
    empty: '',
    users: 'users: [{name: main, user: {token: first}}]\nclusters: [{name: unfinished}]',
    main: kubeconfig(url, { token: 'second' }),
    other: kubeconfig('https://other.invalid', {}, 'other'),
  };
  expect(await clusterOf(files, ['missing', '', 'empty', 'users', 'main', 'other', 'main']).whoAmI()).toBe('first');
});

test('a file that cannot be parsed is named, and not quoted', () => {
  expect(() => clusterOf({ config: 'users: [made-up-key\nb: 1' })).toThrow(/kubeconfig \S+config: (?!.*made-up-key)/s);
});

test('a token file is found beside the kubeconfig, and read again after a 401', async () => {
  const { url, refused } = await apiServer();
  const { folder, whoAmI } = clusterOf({ config: kubeconfig(url, { tokenFile: 'token' }), token: 'old\n' });
  expect(await whoAmI()).toBe('old');
  writeFileSync(join(folder, 'token'), 'new\n');
  refused.add('old');
  expect(await whoAmI()).toBe('new');
});

test('forty requests share one run of a login program, and one more after a 401', async () => {
  const { url, refused } = await apiServer();
  const { folder, whoAmI } = clusterOf({
    config: kubeconfig(url, program({ provideClusterInfo: true })),
    login: COUNTING,
  });
  const forty = async () => [...new Set(await Promise.all(Array.from({ length: 40 }, whoAmI)))];
  expect(await forty()).toEqual(['made-up-1']);
  refused.add('made-up-1');
  expect(await forty()).toEqual(['made-up-2']);
  const [told] = readFileSync(join(folder, 'calls'), 'utf8').split('\n');
  expect(JSON.parse(told)).toMatchObject({ kind: 'ExecCredential', spec: { cluster: { server: url } } });
});

test('a refusal asks for one new credential at most, also for a command in a pod', async () => {
  const { url, refused } = await apiServer();
  for (const count of [1, 2]) refused.add(`made-up-${count}`);
  const { cluster, whoAmI } = clusterOf({ config: kubeconfig(url, program()), login: COUNTING });
  await expect(whoAmI()).rejects.toMatchObject({ code: 'cluster_refused' });
  const refusal = await exec(cluster, { pod: 'a', container: 'b', argv: ['true'] }).catch((error) => error);
  expect(refusal.message).toContain('401');
  expect(await whoAmI()).toBe('made-up-3');
});

test('an expired credential is replaced before it is sent', async () => {
  const { url } = await apiServer();
  const env = [{ name: 'MORE', value: ',"expirationTimestamp":"2020-01-01T00:00:00Z"' }];
  const { whoAmI } = clusterOf({ config: kubeconfig(url, program({ env })), login: COUNTING });
  expect([await whoAmI(), await whoAmI()]).toEqual(['made-up-1', 'made-up-2']);
});

test.each([
  [{ command: 'no-such-program', installHint: 'Install it.' }, '', 'cannot be started (ENOENT). Install it.'],
  [{}, 'exit 3', 'ended with the exit code 3'],
  [{}, 'echo made-up-key', 'printed no ExecCredential'],
])('a login program that fails is named: %j %s', async (settings, script, said) => {
  const { url } = await apiServer();
  const { whoAmI } = clusterOf({ config: kubeconfig(url, program(settings)), login: `#!/bin/sh\n${script}` });
  const { message } = await whoAmI().catch((error) => error);
  expect(message).toContain(said);
  expect(message).not.toContain('made-up');
});

test("the host's proxy is used, unless NO_PROXY names the cluster", async () => {
  const { port } = await apiServer();
  const proxy = createServer().on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1')).pipe(socket);
  });
  vi.stubEnv('http_proxy', `http://127.0.0.1:${await listen(proxy)}`).stubEnv('no_proxy', 'other.invalid');
  const config = kubeconfig('http://cluster.invalid', { token: 'made-up' });
  expect(await clusterOf({ config }).whoAmI()).toBe('made-up');
  vi.stubEnv('no_proxy', '.invalid');
  expect(clusterOf({ config }).cluster.kubeConfig.getCurrentCluster().proxyUrl).toBeUndefined();
});

test('an address may lack its scheme or end in a slash', () => {
  const { cluster } = clusterOf({ config: kubeconfig('127.0.0.1:6443/', { token: 'made-up' }) });
  expect(cluster.server).toBe('https://127.0.0.1:6443');
});

test('a server without TLS gets no login, unless the kubeconfig accepts that', async () => {
  const config = kubeconfig((await apiServer()).url, { token: 'made-up' }).replace('verify":true', 'verify":false');
  expect(await clusterOf({ config }).whoAmI()).toBe('none');
});
