import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { Scope } from '../../../src/core/async/scope.js';
import { connectEngine } from '../../../src/engine/connect.js';
import { OCI } from '../../../src/image/provenance/labels.js';
import { checkProvenance, resolveImage } from '../../../src/image/resolve.js';
import { Project } from '../../unit/image/project.js';
import { meddler } from '../contract/meddler.js';
import { FLAVOUR, withEngine } from '../contract/rig.js';
import { startRegistry } from './registry.js';

// An engine of our own, with no network, and Debian's registry on its loopback address.

const REGISTRY = 'localhost:5000';
/** This one asks for no login. */
const PUBLIC = 'localhost:5001';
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

/** An image with one layer, which no other has. */
function makeImage(tag: string) {
  const bytes = Buffer.from(randomUUID());
  const { root } = new Project({ f: bytes.toString() });
  const file = { type: 'file', path: 'f', mode: 0o644, mtime: 0, size: bytes.length, read: () => [bytes] } as const;
  return engine.images.build({
    tag,
    folder: root,
    files: [file],
    dockerfile: { text: Buffer.from('FROM scratch\nCOPY f /\n') },
  });
}

/** Puts an image in the registry, and leaves none on the engine. Returns its digest. */
async function publish(name: string): Promise<string> {
  await makeImage(name);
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
  execFileSync('docker/engine.sh', ['start', engineFolder, '--flavour', FLAVOUR], { stdio: 'pipe' });
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ auths: { [REGISTRY]: Object.values(AUTHS)[0] } }));
  await startRegistry(engineFolder, REGISTRY, HTPASSWD);
  await startRegistry(engineFolder, PUBLIC);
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

test.for([
  ['a base', `${NOWHERE}/base`, '', 'docker load'],
  ['a syntax line', 'scratch', `# syntax=${NOWHERE}/dockerfile:1\n`, 'remove that line'],
])('an unreachable registry for %s is named', async ([, base, syntax, hint], { skip }) => {
  skip(Boolean(syntax) && FLAVOUR === 'podman', 'Podman passes over a syntax line');
  useDockerConfig({});
  await expect(resolveImage(engine.images, projectOn(base, syntax).request())).rejects.toMatchObject({
    kind: 'broken',
    code: 'registry_unreachable',
    message: expect.stringContaining(`${NOWHERE} is unreachable`),
    hint: expect.stringContaining(hint),
  });
});

test('an image is pushed with a login, once, and can be pulled by the digest', async () => {
  const image = await makeImage('to-push');
  const repository = `${REGISTRY}/team/pushed`;
  const lines: string[] = [];
  const options = { onProgress: (line: string) => lines.push(line) };
  useDockerConfig({ credHelpers: { [REGISTRY]: 'test' } }, helper);
  const digest = await engine.images.push(image.id, repository, options);
  expect(lines.splice(0)[0]).toMatch(`pushing ${repository}:`);
  expect(await engine.images.push(image.id, repository, options)).toBe(digest);
  if (FLAVOUR !== 'podman') expect(lines).toEqual([]);

  docker(['rmi', '--force', image.id]);
  expect((await engine.images.pull(`${repository}@${digest}`)).contents).toBe(image.contents);
});

test('a push with no login says what to do', async () => {
  useDockerConfig({});
  await expect(engine.images.push((await makeImage('refused')).id, `${REGISTRY}/refused`)).rejects.toMatchObject({
    code: 'registry_refused',
    hint: expect.stringContaining(`docker login ${REGISTRY}`),
  });
});

/** The engine gets one image under a name, and then the registry gets another. */
async function moveInRegistry(name: string) {
  const digest = await publish(name);
  await publish(name);
  const old = await engine.images.pull(name.replace(/:\w+$/, `@${digest}`));
  await engine.images.tag(old.id, name);
  return { ...old, digest };
}

test("a tag that has moved in its registry means the engine's image, until that is pulled", async () => {
  const base = `${PUBLIC}/moved:1`;
  useDockerConfig({});
  const old = await moveInRegistry(base);
  const request = projectOn(base).request();
  const first = await resolveImage(engine.images, request);
  expect(first.image.layers[0]).toBe(old.layers[0]);
  expect(first.image.labels[OCI.baseDigest]).toBe(old.digest);

  const moved = await engine.images.pull(base);
  expect(moved.layers).not.toEqual(old.layers);
  expect((await checkProvenance(engine.images, request)).differences).toEqual([`the base image ${base} changed`]);
  expect((await resolveImage(engine.images, request)).image.layers[0]).toBe(moved.layers[0]);
});

test('an image that was built here is not swapped for the one of its name in a registry', async () => {
  const base = `${PUBLIC}/shadowed:1`;
  await publish(base);
  const mine = await makeImage(base);
  expect((await resolveImage(engine.images, projectOn(base).request())).image.layers[0]).toBe(mine.layers[0]);
});

test.runIf(FLAVOUR === 'containerd')(
  'a builder that must ask the registry first gets no label for its choice',
  async () => {
    const base = `${PUBLIC}/preferred:1`;
    useDockerConfig({});
    await moveInRegistry(base);
    vi.stubEnv('DOCKER_HOST', url);
    const { env } = await meddler({ missing: /^POST \/grpc/ });
    const request = projectOn(base).request();
    await withEngine(env, async ({ images }) => {
      const refusal = { code: 'base_differs', hint: expect.stringContaining(`docker pull ${base}`) };
      await expect(resolveImage(images, request)).rejects.toMatchObject(refusal);
      const moved = await images.pull(base);
      expect((await resolveImage(images, request)).image.layers[0]).toBe(moved.layers[0]);
    });
  },
);

test.each(['', ':1'])('a private base that is pinned as NAME%s@DIGEST is pulled, and builds', async (tag) => {
  const digest = await publish(`${REGISTRY}/private:1`);
  useDockerConfig({ auths: AUTHS });
  const { image } = await resolveImage(engine.images, projectOn(`${REGISTRY}/private${tag}@${digest}`).request());
  expect(image.labels[OCI.baseDigest]).toBe(digest);
});

test.runIf(FLAVOUR === 'containerd')('the builder has the login for what it must fetch itself', async () => {
  const base = `${REGISTRY}/fetched@${await publish(`${REGISTRY}/fetched:1`)}`;
  const spec = { tag: 'on-fetched', files: [], dockerfile: { text: Buffer.from(`FROM ${base}\nENV A=1\n`) } };
  useDockerConfig({});
  await expect(engine.images.build(spec)).rejects.toMatchObject({ code: 'build_failed' });
  useDockerConfig({ auths: AUTHS });
  expect((await engine.images.build(spec)).usedBases).toMatchObject([{ reference: base }]);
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
