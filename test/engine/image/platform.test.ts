import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { harborTask } from '../../support/benchmarks.js';
import { dogfoodJson, REPO, readIn, runScript, shellProject } from '../../support/cli.js';
import { meddler } from '../contract/meddler.js';
import { type PrivateEngine, privateEngine, withEngine } from '../contract/rig.js';
import { startRegistry } from './registry.js';

describe('a pull that the registry refuses', () => {
  async function pullWith(message) {
    const refuse = (_reply, response) => response.writeHead(500).end(JSON.stringify({ message }));
    const { env, requests } = await meddler({ replies: [[/^POST \/images\/create/, refuse]] });
    const { json } = await runScript(shellProject({ image: { use: 'localhost:1/task' } }), 'true', [], { env });
    return {
      json,
      platforms: requests
        .filter((one) => one.includes('/images/create'))
        .map((one) => /platform=([^&]*)/.exec(one)?.[1]),
    };
  }

  test("for the engine's platform is tried for amd64", async () => {
    const { json, platforms } = await pullWith('no matching manifest for linux/arm64/v8 in the manifest list entries');
    expect(platforms).toEqual([undefined, 'linux%2Famd64']);
    expect(json.error.hint).toContain('--platform');
  });

  test('for its rate limit says so', async () => {
    const { json } = await pullWith('toomanyrequests: You have reached your unauthenticated pull rate limit.');
    expect(JSON.stringify(json)).toContain('the rate limit of localhost:1 is reached');
  });
});

test('an image that the engine cannot emulate is an error, and no failure of the subject', async () => {
  // The start of an ELF program for s390x, which few engines are set up to emulate.
  const header = Buffer.from(`7f454c46020201${'00'.repeat(9)}00020016${'00'.repeat(200)}`, 'hex');
  const image = { use: undefined, platform: 'linux/s390x' };
  const project = shellProject({ image }, { Dockerfile: 'FROM scratch\nCOPY sh /bin/sh\n' });
  writeFileSync(join(project, 'sh'), header, { mode: 0o755 });
  const { json, exitCode } = await runScript(project, 'true', ['--verify', 'true']);
  expect([exitCode, json.reasons[0]]).toMatchObject([
    125,
    { code: 'no_emulator', hint: expect.stringContaining('qemu') },
  ]);
});

const ARM = 'arm-base:local';

function engineWithArm(flavour: string): Promise<PrivateEngine> {
  return privateEngine(['--flavour', flavour], { wrapper: [`${REPO}/docker/dev/with-arm.sh`] });
}

async function buildArmBase(engine: PrivateEngine): Promise<void> {
  // The engine's user namespace may not make devices.
  const script = `. docker/dev/lib/common.sh; cached arm.tar docker/dev/lib/bootstrap-arm.sh >&2
    tar --delete ./dev <"$CACHE_DIR/arm.tar"`;
  const bytes = execFileSync('bash', ['-ec', script], { cwd: REPO, maxBuffer: 2 ** 28 });
  // Docker 20.10 takes no platform for an import.
  await withEngine(engine.env, ({ images }) =>
    images.build({
      tag: ARM,
      platform: 'linux/arm64',
      files: [{ type: 'file', path: 'arm.tar', mode: 0o644, mtime: 0, size: bytes.length, read: () => [bytes] }],
      dockerfile: { text: Buffer.from('FROM scratch\nADD arm.tar /\nENV PATH=/usr/bin:/bin\n') },
    }),
  );
}

describe('an engine that can emulate arm64', { tags: 'slow' }, () => {
  const image = { use: undefined };
  const DOCKERFILE = { Dockerfile: `FROM ${ARM}\nRUN uname -m > /built-on\n` };
  let engine: PrivateEngine;

  beforeAll(async () => {
    engine = await engineWithArm('containerd');
    await buildArmBase(engine);
  });
  afterAll(() => engine?.remove());

  test.each([
    ['the flag', ['--platform', 'linux/arm64'], {}],
    ["Docker's variable", [], { DOCKER_DEFAULT_PLATFORM: 'linux/aarch64' }],
    ['the base alone', [], {}],
  ])('builds and runs for arm64 by %s', async (_, flags, variables) => {
    const env = { ...engine.env, ...variables };
    const project = shellProject({ image }, DOCKERFILE);
    const { json, stderr } = await runScript(project, 'cat /built-on; uname -m', [...flags, '--verify', 'true'], {
      env,
    });
    expect(json.verdict, stderr).toBe('passed');
    expect(readIn(json.dir, 'out/stdout.log')).toBe('aarch64\naarch64\n');
    expect((await dogfoodJson(project, ['provenance', ...flags], { env })).exitCode).toBe(0);
  });

  test('names a base that it has only for another platform', async () => {
    const project = shellProject({ image }, DOCKERFILE);
    const { json } = await dogfoodJson(project, ['build', '--platform', 'linux/amd64'], { env: engine.env });
    expect(json.error.message).toContain(`has ${ARM} for linux/arm64 and not for linux/amd64`);
  });

  test.each([[[]], [['--allow-root']]])('runs an amd64 agent in an arm64 task, with %j', async (flags) => {
    const task = harborTask('hello', {}, { 'environment/Dockerfile': `FROM ${ARM}\nWORKDIR /app\n` });
    const agent = 'import os, sys; os.system("uname -m; echo hello > answer"); print(sys.implementation._multiarch)';
    const project = shellProject({ subject: { command: ['python3', '-c', agent] } }, task);
    const args = ['run', '--fixture', 'hello', '--allow-environments', ...flags];
    const { json, stderr } = await dogfoodJson(project, args, { env: engine.env });
    expect(json.verdict, stderr).toBe('passed');
    expect(readIn(json.dir, 'out/stdout.log')).toBe('aarch64\nx86_64-linux-gnu\n');
  });
});

describe.each(['debian', 'containerd'])('an image with several platforms, on %s', { tags: 'slow' }, (flavour) => {
  const REGISTRY = 'localhost:5000';
  const SEVERAL = `${REGISTRY}/several:1`;
  const MACHINES = { 'linux/amd64': 'x86_64', 'linux/arm64': 'aarch64' };
  let engine: PrivateEngine;

  const docker = (...args) => execa('docker', args, { env: engine.env });
  const curl = (path, ...args) =>
    execa('env', [...engine.inside, 'curl', '-fsS', '--noproxy', '*', `${REGISTRY}/v2/several/${path}`, ...args]);

  async function publish(local, architecture) {
    const name = `${REGISTRY}/several:${architecture}`;
    await docker('tag', local, name);
    const [, digest, size] = /digest: (\S+) size: (\d+)/.exec((await docker('push', name)).stdout);
    await docker('rmi', name, local);
    const accept =
      'Accept: application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json';
    const { mediaType } = JSON.parse((await curl(`manifests/${digest}`, '-H', accept)).stdout);
    return { mediaType, digest, size: Number(size), platform: { os: 'linux', architecture } };
  }

  beforeAll(async () => {
    engine = await engineWithArm(flavour);
    await buildArmBase(engine);
    await startRegistry(engine.dir, REGISTRY);
    const manifests = [await publish('dogfood-base:local', 'amd64'), await publish(ARM, 'arm64')];
    const mediaType = 'application/vnd.docker.distribution.manifest.list.v2+json';
    const index = JSON.stringify({ schemaVersion: 2, mediaType, manifests });
    await curl('manifests/1', '-X', 'PUT', '-H', `Content-Type: ${mediaType}`, '-d', index);
  });
  afterAll(() => engine?.remove());

  test.each([
    ['as the subject', { use: SEVERAL }, {}],
    ['as its base', { use: undefined }, { Dockerfile: `FROM ${SEVERAL}\nRUN true\n` }],
  ])('runs for the wanted one %s, whichever the engine had before', async (_, image, files) => {
    const project = shellProject({ image }, files);
    for (const platform of ['linux/arm64', 'linux/amd64', 'linux/arm64']) {
      const flags = ['--platform', platform, '--verify', 'true'];
      const { json, stderr } = await runScript(project, 'uname -m', flags, { env: engine.env });
      expect(json.verdict, stderr).toBe('passed');
      expect(readIn(json.dir, 'out/stdout.log').trim()).toBe(MACHINES[platform]);
    }
  });

  test('is refused for a platform that it lacks, as is one with a single platform', async () => {
    for (const [use, platform] of [
      [SEVERAL, 'linux/s390x'],
      [`${REGISTRY}/several:amd64`, 'linux/arm64'],
      [`${REGISTRY}/several:amd64`, 'linux/arm64'],
    ]) {
      const flags = ['--platform', platform, '--verify', 'true'];
      const { json } = await runScript(shellProject({ image: { use } }), 'true', flags, { env: engine.env });
      expect(json.error).toMatchObject({ code: 'no_image', hint: expect.stringContaining('--platform') });
    }
  });
});
