import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dogfood, readIn, runScript } from '../../support/cli.js';
import { commit } from '../../support/git.js';
import { tempFolder } from '../../support/temp.js';
import { FLAVOUR } from '../contract/rig.js';
import { BASE, docker } from '../image/rig.js';

const MIRROR = 'registry=https://mirror.example/npm/\n//mirror.example/npm/:_authToken=made-up-token-0123456789\n';
const CONFIG = `[image]\nuse = "${BASE}"\n[subject]\ncommand = ["sh", "-c", "{prompt}"]\n[mirror]\nnpm.file = "npmrc"\n`;
const GRANT = '--allow-environments';

const project = () => tempFolder({ 'dogfood.toml': CONFIG, npmrc: MIRROR });
const sourceOf = (times) =>
  `const double = require('double');\nmodule.exports = (amount) => double(amount) * ${times}; // the price of a pair\n`;
const testOf = (times) =>
  `require('node:test')('price', () => require('node:assert').equal(require('../price.js')(1), ${2 * times}));\n`;

async function importTwo(root, repo, base) {
  const flags = ['--repo', repo, '--out', 'out', '--repeat', '1', '--base', base, '--output', 'json', GRANT];
  const { stdout, stderr } = await dogfood(root, ['import', 'commit', 'HEAD~2..HEAD', ...flags]);
  return { json: JSON.parse(stdout), stderr };
}

/** Its dependency is an archive in the repository, so that npm needs no registry. Its lint always fails. */
async function shop() {
  const scripts = { test: 'npm run lint && node --test', lint: 'exit 1' };
  const repo = tempFolder({
    'package.json': JSON.stringify({ scripts, dependencies: { double: 'file:double.tgz' } }),
    '.gitignore': 'node_modules/\n',
  });
  const packed = tempFolder({
    'package/package.json': '{ "name": "double", "version": "1.0.0" }',
    'package/index.js': 'module.exports = (number) => 2 * number;',
  });
  await execa('tar', ['-czf', join(repo, 'double.tgz'), 'package'], { cwd: packed });
  for (const times of [1, 2, 3]) commit(repo, { 'price.js': sourceOf(times), 'test/price.js': testOf(times) });
  return repo;
}

describe.skipIf(FLAVOUR === 'podman')('with BuildKit', () => {
  test('two commits share an image of their dependencies, and nothing kept names the mirror', {
    tags: 'slow',
  }, async () => {
    const root = project();
    const { json, stderr } = await importTwo(root, await shop(), BASE);
    const sound = { sound: true, command: 'node --test' };
    expect(json).toMatchObject({ imported: [sound, sound], dropped: [] });

    const fix = `cat >price.js <<'END'\n${sourceOf(3)}END`;
    const runs = [];
    for (const { fixture } of json.imported)
      runs.push((await runScript(root, fix, ['--fixture', fixture, GRANT])).json);
    expect(runs.map(({ verdict }) => verdict)).toEqual(['passed', 'failed']);
    expect(runs[1].environment).toMatchObject({ built: false, image_id: runs[0].environment.image_id });
    const kept = await execa('grep', ['-rl', 'mirror.example', 'out', '.dogfood'], { cwd: root, reject: false });
    expect(kept).toMatchObject({ exitCode: 1, stdout: '' });
    expect(stderr).not.toContain('mirror.example');
  });

  test('an import needs no agent', { tags: 'slow' }, async () => {
    const { json } = await importTwo(tempFolder(), await shop(), BASE);
    expect(json).toMatchObject({ imported: [{ sound: true }, { sound: true }] });
  });

  test("a fixture's build gets the mirror only with the grant, and not from the builder's cache", {
    tags: 'slow',
  }, async () => {
    const root = project();
    const step = `RUN --mount=type=secret,id=npm cat /run/secrets/npm | wc -c >/size # ${root}`;
    const sizeWith = async (last, ...flags) => {
      const fixture = tempFolder({
        'fixture.toml': '[environment]\ndockerfile = "environment/Dockerfile"',
        'environment/Dockerfile': `FROM ${BASE}\nARG DOGFOOD_MIRROR\n${step}\n${last}\n`,
      });
      const { json } = await runScript(root, 'cat /size', ['--fixture', fixture, GRANT, ...flags]);
      return Number(readIn(json.dir, 'out/stdout.log'));
    };
    expect(await sizeWith('ENV OWNER=us', '--allow-mirror')).toBe(MIRROR.length);
    expect(await sizeWith('ENV OWNER=stranger')).toBe(0);
  });

  test('a build that fails is tried once, and leaves its Dockerfile to be mended', async () => {
    const repo = commit(tempFolder(), { 'go.mod': 'module shop\n' });
    for (const text of ['1', '2']) commit(repo, { 'price.go': text, 'price_test.go': text });
    const { dropped } = (await importTwo(project(), repo, BASE)).json;
    const failed = {
      reasons: [{ code: 'build_failed', hint: expect.stringContaining('--base') }],
      logs: dropped[0].logs,
    };
    expect(dropped).toMatchObject([failed, failed]);
    expect(readIn(dropped[0].logs[0], '')).toContain('go mod download');
  });

  test('a commit is dropped if its base has a later release with the fix', { tags: 'slow' }, async () => {
    const base = `localhost/dogfood-test/release:${process.pid}`;
    const folder = tempFolder({ Dockerfile: `FROM ${BASE}\nCOPY price.js /opt/shop/\n`, 'price.js': sourceOf(3) });
    docker(['build', '--tag', base, folder]);
    onTestFinished(() => void docker(['rmi', base]));
    const root = project();
    const { json } = await importTwo(root, await shop(), base);
    expect(json.dropped).toMatchObject([{ reasons: [{ message: expect.stringContaining('/opt/shop/price.js') }] }]);
    expect(readdirSync(join(root, 'out'))).toHaveLength(1);
  });
});
