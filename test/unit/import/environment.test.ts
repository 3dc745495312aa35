import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { History } from '../../../src/commands/import/commit/history.js';
import { openRecipes } from '../../../src/commands/import/environment/index.js';
import { readText } from '../../../src/tree/content.js';
import { treeDigest, treeOfTexts } from '../../../src/tree/tree.js';
import { commit } from '../../support/git.js';
import { tempFolder } from '../../support/temp.js';

const json = JSON.stringify;
const NPM_LOCK = { 'package-lock.json': '{}' };

/** A repository is read only for the date of a project that has no lock file. */
async function recipeOf(files, { tests = [], repo = undefined, before = files, ...options } = {}) {
  const result = treeOfTexts({ ...files, ...Object.fromEntries(tests.map((path) => [path, ''])) });
  const hidden = treeOfTexts(Object.fromEntries(tests.map((path) => [path, ''])));
  const repository = repo && (await History.open(repo)).repository;
  const recipes = openRecipes(repository, { allowEnvironments: true, source: tempFolder(), ...options });
  const recipe = await recipes.forCommit({ id: 'HEAD', workspace: treeOfTexts(before), result, hidden });
  const { environment = new Map() } = recipe;
  const paths = [...environment.keys()].filter((path) => environment.get(path).type === 'file');
  const texts = Object.fromEntries(paths.map((path) => [path.replace('manifests/', ''), readText(environment, path)]));
  return { ...recipe, texts, dockerfile: texts.Dockerfile, digest: treeDigest(environment) };
}

/** For each manager, a project by its version, a text that is part of an answer, and a dependency's version. */
const PROJECTS = {
  'npm install': (version, answer, dependency) => ({
    'package.json': json({ name: 'shop', version, exports: answer, dependencies: { ms: dependency } }),
    'package-lock.json': json({ version, packages: { '': { version, license: answer } } }),
  }),
  'pnpm install': (version, answer, dependency) => ({
    'package.json': json({ version, scripts: { prepare: answer }, dependencies: { ms: dependency } }),
    'pnpm-lock.yaml': "lockfileVersion: '9.0'\n",
  }),
  'yarn install': (version, answer, dependency) => ({
    'package.json': json({ version, main: answer, dependencies: { ms: dependency } }),
    'yarn.lock': '# yarn lockfile v1\n',
  }),
  'uv export': (version, answer, dependency) => ({
    'pyproject.toml': `[project]\nname = "shop"\nversion = "${version}"\ndescription = "${answer}"\n`,
    'uv.lock': `[[package]]\nname = "shop"\nversion = "${version}"\nsource = { editable = "." }\n[[package]]\nname = "six"\nversion = "${dependency}"\n`,
  }),
  'pip install': (version, answer, dependency) => ({
    'setup.py': `setup(name="shop", version="${version}", url="${answer}",\n install_requires=["six==${dependency}"])\n`,
  }),
  'go mod download': (version, answer, dependency) => ({
    'go.mod': `module shop\n\nrequire example.com/x v${dependency}\n`,
    'main.go': `// ${version} ${answer}\n`,
  }),
  'cargo vendor': (version, answer, dependency) => ({
    'Cargo.toml': `[package]\nname = "shop"\nversion = "${version}"\n[[bench]]\nname = "${answer}"\n[dependencies]\nitoa = "${dependency}"\n`,
    'Cargo.lock': `[[package]]\nname = "shop"\nversion = "${version}"\n`,
    'src/lib.rs': answer,
  }),
};

describe.each(Object.entries(PROJECTS))('%s', (install, project) => {
  test('has one environment for each set of dependencies, with no answer in it', async () => {
    const first = await recipeOf(project('1.0.0', 'the-answer', '3.0.0'));
    expect(first.dockerfile).toContain(install);
    expect(json(first.texts)).not.toContain('the-answer');
    expect((await recipeOf(project('1.1.0', 'another', '3.0.0'))).digest).toBe(first.digest);
    expect((await recipeOf(project('1.0.0', 'the-answer', '4.0.0'))).digest).not.toBe(first.digest);
  });

  test('reads files with a byte order mark and the line ends of Windows', async () => {
    const files = project('1.0.0', 'answer', '3.0.0');
    const saved = Object.entries(files).map(([path, text]) => [path, `\ufeff${text.replaceAll('\n', '\r\n')}`]);
    expect((await recipeOf(Object.fromEntries(saved))).texts).toEqual((await recipeOf(files)).texts);
  });
});

test.each([
  ['go mod download', 'go.mod', 'cd /earlier'],
  ['cargo vendor', 'Cargo.toml', '--sync /earlier/Cargo.toml'],
])('%s also gets the dependencies that the commit replaces', async (install, manifest, step) => {
  const files = PROJECTS[install]('1.1.0', 'answer', '4.0.0');
  const { texts } = await recipeOf(files, { before: PROJECTS[install]('1.0.0', 'old', '3.0.0') });
  expect(texts).toMatchObject({
    Dockerfile: expect.stringContaining(step),
    [manifest]: expect.stringContaining('4.0.0'),
    [`earlier/${manifest}`]: expect.stringContaining('3.0.0'),
  });
  const same = await recipeOf(files, { before: PROJECTS[install]('1.0.0', 'old', '4.0.0') });
  expect(same.digest).toBe((await recipeOf(files)).digest);
});

test('with no lock file, npm installs what there was when the dependencies last changed', async () => {
  const repo = tempFolder();
  const history = [
    ['2020-01-01', { dependencies: { ms: '^1' } }],
    ['2021-01-01', { dependencies: { ms: '^2' } }],
    ['2022-01-01', { dependencies: { ms: '^2' }, version: '2.0.0' }],
  ];
  commit(repo, { README: '' });
  for (const [day, manifest] of history) {
    commit(repo, { 'package.json': json(manifest) });
    const env = { ...process.env, GIT_COMMITTER_DATE: `${day}T00:00:00Z` };
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', 'commit', '--amend', '--no-edit'], {
      cwd: repo,
      env,
    });
  }
  const { dockerfile } = await recipeOf({ 'package.json': json(history[2][1]) }, { repo });
  expect(dockerfile).toContain('--before=2021-01-01T00:00:00Z');
});

test("a workspace brings its members' manifests and its patches, and no credential", async () => {
  const { texts, dockerfile } = await recipeOf({
    'package.json': json({
      workspaces: ['packages/*'],
      dependencies: { a: 'file:./libs/a', b: 'patch:b@1#./fixes/b.patch' },
    }),
    'yarn.lock': 'ms@2:\n  resolved "https://registry.yarnpkg.example/ms/-/ms-2.0.0.tgz#1"\n',
    '.npmrc': 'save-exact=true\n//example.com/:_authToken=made-up\n',
    'packages/cart/package.json': json({ name: 'cart', version: '1.0.0' }),
    'packages/cart/index.js': '',
    'libs/a/package.json': '{}',
    'examples/demo/package.json': '{}',
    'patches/ms.patch': '',
    'fixes/b.patch': '',
    'docs/answer.patch': '',
  });
  expect(texts).toEqual({
    Dockerfile: dockerfile,
    'package.json': expect.any(String),
    'yarn.lock': 'ms@2:\n  resolved "ms/-/ms-2.0.0.tgz#1"\n',
    '.npmrc': 'save-exact=true\n',
    'packages/cart/package.json': expect.stringContaining('1.0.0'),
    'libs/a/package.json': '{}\n',
    'fixes/b.patch': '',
    'patches/ms.patch': '',
  });
});

test.each([
  [{ 'api/go.mod': 'replace shop => ../\n', 'go.mod': '', 'go.sum': '' }],
  [{ 'go.work': 'use (\n\t./api\n\t./db\n)\n', 'go.work.sum': '', 'api/go.mod': '', 'db/go.mod': '' }],
])('Go gets the modules above and beside its own: %j', async (files) => {
  const { texts, dockerfile } = await recipeOf({ ...files, 'other/go.mod': '' }, { tests: ['api/a_test.go'] });
  expect(texts).toEqual({ ...files, Dockerfile: dockerfile });
});

test('Cargo gets the members, and the packages that they name by a path', async () => {
  const { texts } = await recipeOf({
    'Cargo.toml': '[workspace]\nmembers = ["crates/*"]\n[workspace.package]\nversion = "1.2.0"\nreadme = "README"\n',
    'crates/a/Cargo.toml': '[package]\nname = "a"\nversion.workspace = true\n[dependencies]\nb.path = "../../b"\n',
    'b/Cargo.toml': '[package]\nname = "b"\n',
    'fuzz/Cargo.toml': '[package]\nname = "fuzz"\n',
  });
  expect(Object.keys(texts).filter((path) => path.endsWith('.rs'))).toEqual(['crates/a/src/lib.rs', 'b/src/lib.rs']);
  expect(parseToml(texts['Cargo.toml']).workspace).toEqual({ members: ['crates/*'], package: { version: '1.2.0' } });
});

test.each([
  [
    'extras',
    {
      'pyproject.toml':
        '[project]\nname = "My_Shop"\ndependencies = ["a>1"]\n[project.optional-dependencies]\ntest = ["my-shop[x]"]\nx = ["b"]\ndocs = ["sphinx"]\n',
    },
  ],
  ['groups', { 'pyproject.toml': '[dependency-groups]\ndev = ["a>1", { include-group = "more" }]\nmore = ["b"]\n' }],
  [
    'setup.cfg',
    { 'setup.cfg': '[options]\ninstall_requires =\n    a>1  # why\n\n[options.extras_require]\ntesting =\n\tb\n' },
  ],
  [
    'setup.py',
    {
      'setup.py':
        "setup(install_requires=[\n 'a>1', # it's [needed]\n], extras_require={'tests': ['b'], 'docs': ['c']})",
    },
  ],
  [
    'tox.ini',
    { 'setup.py': '', 'tox.ini': '[testenv]\ndeps =\n  a>1\n  b\n  py27: mock\n  -rother.txt\ncommands = pytest\n' },
  ],
])('pip gets what the tests need from %s', async (_, files) => {
  expect((await recipeOf(files)).texts['declared.txt']).toBe('a>1\nb\npytest\n');
});

test('requirements files come with what they include, and without the project itself', async () => {
  const { texts, dockerfile } = await recipeOf({
    'requirements/tests.txt': '-e .[all]\n-r shared.txt\n',
    'requirements/shared.txt': '-r tests.txt\nsix\n',
    'requirements/docs.txt': 'sphinx\n',
  });
  expect(texts).toMatchObject({
    'requirements/tests.txt': '-r shared.txt\n',
    'requirements/shared.txt': '-r tests.txt\nsix\n',
  });
  expect(dockerfile).toContain('pip install -r requirements/tests.txt \\');
});

test('the workspace takes the place of a Python release', async () => {
  const { texts, dockerfile } = await recipeOf({
    'pyproject.toml':
      '[project]\nname = "shop"\nscripts.shop = "shop.cli:main"\n[tool.setuptools_scm]\nwrite_to = "src/shop/_version.py"\n',
    'src/shop/cli.py': '',
  });
  expect(dockerfile).toContain('pip uninstall --yes -- shop');
  expect(texts).toMatchObject({
    'editable/site/workspace.pth': '/workspace/src\n',
    'editable/bin/shop': expect.stringContaining('"shop.cli").main()'),
    'editable/workspace/src/shop/_version.py': expect.stringContaining('__version__'),
  });
});

test.each([
  [{ '.nvmrc': 'v20.1.0\n', 'package.json': '{}', ...NPM_LOCK }, 'node:20'],
  [{ '.nvmrc': 'lts/*\n', 'package.json': json({ engines: { node: '>=24' } }), ...NPM_LOCK }, 'node:24'],
  [{ 'pyproject.toml': 'project.requires-python = ">=3.13"' }, 'python:3.13'],
  [{ 'pyproject.toml': 'project.requires-python = ">=3.7, <3.10"' }, 'python:3.9'],
  [{ 'go.mod': 'go 1.23.1\ntoolchain go1.24.0\n' }, 'golang:1.24'],
  [{ 'Cargo.toml': '', 'rust-toolchain.toml': '[toolchain]\nchannel = "1.80"\n' }, 'rust:1.80'],
])('the base follows the version that %j asks for', async (files, base) => {
  expect((await recipeOf(files)).dockerfile).toContain(`FROM ${base} AS base`);
});

test("the commit's tests choose among the projects of a repository", async () => {
  const files = { 'package.json': '{}', ...NPM_LOCK, 'my api/go.mod': '', 'my api/testdata/go.mod': '' };
  const { commands, dockerfile } = await recipeOf(files, { tests: ['my api/testdata/a_test.go'] });
  expect(commands).toEqual(["cd 'my api' && go test -vet=off ./..."]);
  expect(dockerfile).toMatch(/WORKDIR '\/workspace\/my api'\n.*go mod download.*WORKDIR \/workspace\n$/s);
});

const JEST = 'npx --no -- jest --coverage=false';

test.each([
  [{ test: 'jest' }, [JEST, 'npm test']],
  [{ test: 'mocha' }, ['npm test', JEST]],
  [{ test: 'pnpm lint && jest --coverage', lint: 'eslint .' }, [JEST, 'npm test']],
  [{ test: 'CI=1 c8 --lines 100 mocha -R dot' }, ['CI=1 npx --no -- mocha -R dot', 'npm test', JEST]],
  [
    { pretest: 'tsc', test: 'npm run unit -- -i', unit: 'TZ=UTC npx jest' },
    ['TZ=UTC npx --no -- jest -i --coverage=false', 'npm test', JEST],
  ],
  [
    { test: 'run-s test:*', 'test:lint': 'xo', 'test:js': 'node --test', build: 'tsc' },
    ['node --test', 'npm run build && node --test', 'npm test', JEST],
  ],
  [{ test: 'our-scripts test' }, [JEST, 'npm test']],
  [{ test: 'npm test' }, [JEST]],
])('the runner beneath %j comes before the script', async (scripts, commands) => {
  const manifest = json({ scripts, devDependencies: { jest: '29' } });
  expect((await recipeOf({ 'package.json': manifest, ...NPM_LOCK })).commands).toEqual(commands);
});

test.each([
  [['a'], 'cd packages/a && npx --no -- mocha'],
  [['a', 'a b'], "(cd packages/a && npx --no -- mocha) && (cd 'packages/a b' && npm test)"],
  [['untested'], 'npm test'],
])('in a workspace, the tests of %j run by the scripts of their packages', async (names, command) => {
  const files = {
    'package.json': json({ workspaces: ['packages/*'], scripts: { test: 'turbo run test' } }),
    'packages/a/package.json': json({ scripts: { test: 'eslint . && mocha' } }),
    'packages/a b/package.json': json({ scripts: { test: 'node --test' } }),
    'packages/untested/package.json': '{}',
    ...NPM_LOCK,
  };
  const { commands } = await recipeOf(files, { tests: names.map((name) => `packages/${name}/x.test.js`) });
  expect(commands).toEqual([...new Set([command, 'npm test'])]);
});

test('the user may give the base, or the whole Dockerfile', async () => {
  const files = { 'go.mod': 'module shop\n' };
  expect((await recipeOf(files, { base: 'ours/go:1' })).dockerfile).toContain('FROM ours/go:1 AS base');
  const dockerfile = join(tempFolder({ Own: 'FROM ours\n' }), 'Own');
  expect((await recipeOf(files, { dockerfile })).texts).toEqual({ Dockerfile: 'FROM ours\n', ...files });
  expect((await recipeOf({ Makefile: 'test:\n' }, { base: 'ours' })).dockerfile).toBe(
    'FROM ours\nWORKDIR /workspace\n',
  );
});

test('without the grant there is no environment, and a dropped commit says so', async () => {
  const options = { allowEnvironments: false };
  const recipe = await recipeOf({ 'go.mod': '' }, options);
  expect(recipe).toMatchObject({ environment: undefined, advice: [{ code: 'no_environment' }] });
  await expect(recipeOf({}, { ...options, base: 'ours' })).rejects.toMatchObject({ code: 'missing_grant' });
});

test.each([
  [{ 'package.json': '{ "name": ', ...NPM_LOCK }, []],
  [{ 'a\nRUN id/go.mod': '' }, ['a\nRUN id/a_test.go']],
])('%j drops its commit, and not the import', async (files, tests) => {
  await expect(recipeOf(files, { tests })).rejects.toMatchObject({ reasons: [{ code: 'bad_manifest' }] });
});
