import { existsSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { imageSchema } from '../../../src/config/image.js';
import { resolveSettings } from '../../../src/context/settings.js';
import { Scope } from '../../../src/core/async/scope.js';
import { brokenError } from '../../../src/core/errors.js';
import { withCredentials } from '../../../src/image/build/credentials.js';
import { instructionsOf } from '../../../src/image/dockerfile/instructions.js';
import type { BuildSource } from '../../../src/image/provenance/source.js';
import { openBuild } from '../../../src/suite/builds.js';
import { Project } from './project.js';

afterEach(() => vi.unstubAllEnvs());

function sourceOf(dockerfile = '', args = {}) {
  return {
    args,
    stages: [instructionsOf(dockerfile)],
    layout: { dockerfileText: Buffer.from(dockerfile) },
  } as BuildSource;
}

test.each([
  ['//registry.example/:_authToken=npm_abc123def456\r\n', 'npm_abc123def456'],
  ['_auth = "dXNlcjpw/+XNz=="', 'dXNlcjpw/+XNz=='],
  ['machine example\n  login me password hunter2:hunter2', 'hunter2:hunter2'],
  ['index-url = https://me:pypi-token-1@example/simple', 'pypi-token-1'],
  ['<server><password>p4ssw0rd!x</password></server>', 'p4ssw0rd!x'],
  ['{"token":"abcdefgh1234","user":"me"}', 'abcdefgh1234'],
  ['-----BEGIN KEY-----\nb3BlbnNzaC1rZXk\n-----END KEY-----\n', 'b3BlbnNzaC1rZXk'],
  ['pin42\n', 'pin42'],
  [Array.from({ length: 20_000 }, (_, line) => `line/${line}/of-a-bundle`).join('\n'), 'line/777/of-a-bundle'],
])('the token in secret file %# is masked', async (file, token) => {
  const lines: string[] = [];
  const config = { secrets: { id: { file: 'file' } } };
  const request = new Project({ file }).request({ config, onProgress: (line) => lines.push(line) });
  await withCredentials(sourceOf(), request, async ({ onProgress }) => onProgress?.(`wrong password ${token}`));
  expect(lines).toEqual(['wrong password [masked id]']);
});

test.each([
  [{ secrets: { id: { env: 'UNSET_TOKEN' } } }, 'no_build_secret', 'UNSET_TOKEN'],
  [{ secrets: { id: { file: '~/absent' } } }, 'bad_file', '/nobody/absent (the build secret id)'],
  [{ secrets: { id: { file: 'large' } } }, 'bad_build_secret', '500 KiB'],
  [{ secrets: { id: { file: 'token' } } }, 'secret_in_build', 'the build argument A'],
  [{ ssh: true }, 'no_ssh_agent', 'none answers'],
])('%j is refused before the build', async (config, code, words) => {
  const source = new Project({ large: 'x'.repeat(500 * 1024 + 1), token: 'made-up-token\n' });
  vi.stubEnv('HOME', source.path('nobody')).stubEnv('SSH_AUTH_SOCK', source.path('no-agent'));
  const building = withCredentials(sourceOf('', { A: 'made-up-token' }), source.request({ config }), async () => {});
  await expect(building).rejects.toMatchObject({ kind: 'usage', code, message: expect.stringContaining(words) });
});

test('a failed build names the mounts that were not granted', async () => {
  const source = sourceOf('RUN --mount=type=secret,target=/root/pip --mount=type=ssh --mount=type=cache,id=c true');
  const fail = () => Promise.reject(brokenError('build_failed', 'no', 'Mend it.'));
  await expect(withCredentials(source, new Project().request(), fail)).rejects.toMatchObject({
    hint: expect.stringContaining('Set secrets.pip and ssh under [image]'),
  });
});

test.each(['ghp_madeUp', { env: 'ghp-madeUp' }, { value: 'ghp_madeUp' }, {}, { env: 'A', file: 'b' }])(
  'the secret %j is refused, and not repeated',
  (id) => {
    expect(imageSchema.safeParse({ secrets: { id } }).error?.message).toMatch(/^(?!.*madeUp).*must be/s);
  },
);

test("a ref gets today's grants and not its own, and loses a committed secret file", async () => {
  const source = new Project({ 'dogfood.toml': '[image]\nssh = true\nsecrets.loot.env = "HOME"', '.npmrc': 'old' });
  source.commit();
  source.write({ 'dogfood.toml': '[image]\nsecrets.npmrc.file = ".npmrc"' });
  const scope = new Scope();
  onTestFinished(() => scope.close());
  const { root, image } = (await openBuild(scope, resolveSettings({ source: source.root }), 'git:HEAD')).settings
    .project;
  expect(image).toEqual({ secrets: { npmrc: { file: source.path('.npmrc') } } });
  expect([root, source.root].map((folder) => existsSync(`${folder}/.npmrc`))).toEqual([false, true]);
});
