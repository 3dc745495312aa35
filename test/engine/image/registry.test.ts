import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { Scope } from '../../../src/core/scope.js';
import { connectEngine } from '../../../src/engine/connect.js';
import { OCI } from '../../../src/image/provenance/labels.js';
import { checkProvenance, resolveImage } from '../../../src/image/resolve.js';
import { Project } from '../../unit/image/project.js';

// An engine of our own, with no network, and Debian's registry on its loopback address.

const REGISTRY = 'localhost:5000';
const NOWHERE = 'localhost:1';
const LOGIN = { Username: 'someone', Secret: 'made-up:password?>' };
const HTPASSWD = 'someone:$2b$04$abcdefghijklmnopqrstuumn3svrqm/LDC7RD7QZKXUCMmortBQGu';
const AUTHS = { [`https://${REGISTRY}/v2/`]: { auth: btoa(`${LOGIN.Username}:${LOGIN.Secret}`) } };

const scope = new Scope();
const folder = `/var/tmp/dogfood-registry-${randomUUID()}`;
const engineFolder = join(folder, 'engine');
const url = `unix://${engineFolder}/docker.sock`;
const engine = connectEngine(scope, { url, origin: 'this test' });

function docker(args: string[]): string {
  const env = { PATH: `/usr/bin:${process.env.PATH}`, DOCKER_HOST: url, DOCKER_CONFIG: folder };
  return execFileSync('docker', args, { env, encoding: 'utf8', stdio: 'pipe' });
}

async function startRegistry(): Promise<void> {
  execFileSync('bash', ['-c', '. docker/dev/lib/common.sh && need_packages docker-registry']);
  const config = {
    version: '0.1',
    http: { addr: '127.0.0.1:5000' },
    storage: { inmemory: {} },
    auth: { htpasswd: { realm: 'test', path: join(folder, 'htpasswd') } },
  };
  writeFileSync(config.auth.htpasswd.path, `${HTPASSWD}\n`);
  writeFileSync(join(folder, 'registry.yml'), JSON.stringify(config));
  const command = ['exec', engineFolder, 'docker-registry', 'serve', join(folder, 'registry.yml')];
  const registry = spawn('docker/engine.sh', command, { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  const listening = new Promise((resolve) =>
    registry.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('listening on')) resolve(true);
    }),
  );
  await Promise.race([listening, once(registry, 'exit').then(() => Promise.reject(new Error(log)))]);
}

/** Puts an image in the registry, and leaves none on the engine. Returns its digest. */
async function publish(name: string): Promise<string> {
  const file = {
    type: 'file',
    path: 'f',
    mode: 0o644,
    mtime: 0,
    size: name.length,
    read: () => [Buffer.from(name)],
  } as const;
  const dockerfile = { text: Buffer.from('FROM scratch\nCOPY f /\n') };
  await engine.images.build({ tag: name, files: [file], dockerfile });
  const [digest = ''] = /sha256:\w{64}/.exec(docker(['push', name])) ?? [];
  await engine.images.remove(name);
  return digest;
}

function useDockerConfig(config: object, helper?: string): void {
  const home = new Project({
    'config.json': JSON.stringify(config),
    'docker-credential-test': `#!/bin/sh\n${helper}\n`,
  });
  vi.stubEnv('DOCKER_CONFIG', home.root);
  vi.stubEnv('PATH', `${home.root}:${process.env.PATH}`);
}

function projectOn(base: string, syntax = ''): Project {
  return new Project({ Dockerfile: `${syntax}FROM ${base}\nCOPY Dockerfile /\n` });
}

beforeAll(async () => {
  mkdirSync(folder);
  scope.defer(() => rmSync(folder, { recursive: true, force: true }));
  scope.defer(() => execFileSync('docker/engine.sh', ['stop', engineFolder], { stdio: 'pipe' }));
  const flavour = process.env.ENGINE_FLAVOUR ?? 'debian';
  execFileSync('docker/engine.sh', ['start', engineFolder, '--flavour', flavour], { stdio: 'pipe' });
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ auths: { [REGISTRY]: Object.values(AUTHS)[0] } }));
  await startRegistry();
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => scope.close());

const helper = `[ "$1 $(cat)" = "get ${REGISTRY}" ] && echo '${JSON.stringify(LOGIN)}'`;

test.each([
  ['auths', { auths: AUTHS }],
  ['credsstore', { credsStore: 'test' }],
  ['credhelpers', { credsStore: 'absent', credHelpers: { [REGISTRY]: 'test' } }],
])('a missing base is pulled with a login from %s', async (kind, config) => {
  const base = `${REGISTRY}/${kind}:1`;
  const digest = await publish(base);
  useDockerConfig(config, helper);
  const lines: string[] = [];
  const { image } = await resolveImage(
    engine.images,
    projectOn(base).request({ onProgress: (line) => lines.push(line) }),
  );
  expect(image.labels).toMatchObject({ [OCI.baseName]: base, [OCI.baseDigest]: digest });
  expect(lines).toContain(`pulling ${base}`);
});

test('a ready image is pulled by a run, and never by a check', async () => {
  const use = `${REGISTRY}/ready`;
  await publish(use);
  useDockerConfig({ auths: AUTHS });
  const request = new Project().request({ config: { use } });
  await expect(checkProvenance(engine.images, request)).rejects.toMatchObject({ code: 'no_image' });
  expect((await resolveImage(engine.images, request)).provenance).toMatchObject({ image: use, ready_image: true });
});

test.each([
  ['no login', {}, 'registry_refused', `docker login ${REGISTRY}`],
  ['a helper that is missing', { credsStore: 'absent' }, 'registry_refused', 'docker-credential-absent is not on PATH'],
  ['a name that the registry lacks', { auths: AUTHS }, 'no_image', 'name and tag'],
])('a pull with %s says what to do', async (_, config, code, hint) => {
  useDockerConfig(config);
  const resolving = resolveImage(engine.images, projectOn(`${REGISTRY}/absent`).request());
  await expect(resolving).rejects.toMatchObject({ code, hint: expect.stringContaining(hint) });
});

test.each([
  ['a base', `${NOWHERE}/base`, '', 'docker load'],
  ['a syntax line', 'scratch', `# syntax=${NOWHERE}/dockerfile:1\n`, 'remove that line'],
])('an unreachable registry for %s is named', async (_, base, syntax, hint) => {
  useDockerConfig({});
  await expect(resolveImage(engine.images, projectOn(base, syntax).request())).rejects.toMatchObject({
    kind: 'broken',
    code: 'registry_unreachable',
    message: expect.stringContaining(`${NOWHERE} is unreachable`),
    hint: expect.stringContaining(hint),
  });
});

test('a base that is pinned by digest builds once the registry has gone', async () => {
  const name = `${REGISTRY}/pinned`;
  const digest = await publish(`${name}:1`);
  useDockerConfig({ auths: AUTHS });
  await engine.images.pull(`${name}:1`);
  // A restart ends the registry, and keeps the images.
  execFileSync('docker/engine.sh', ['stop', engineFolder], { stdio: 'pipe' });
  execFileSync('docker/engine.sh', ['start', engineFolder], { stdio: 'pipe' });
  const offline = connectEngine(scope, engine.endpoint);
  for (const base of [`${name}@${digest}`, `${name}:1@${digest}`, `${name}:moved@${digest}`]) {
    expect((await resolveImage(offline.images, projectOn(base).request())).provenance).toMatchObject({
      built: true,
      match: 'content',
    });
  }
});
