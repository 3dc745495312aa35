import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { readText } from '../../../src/tree/content.js';
import { EMPTY_TREE } from '../../../src/tree/tree.js';
import { WorkspaceRestorer } from '../../../src/verify/restore/restorer.js';
import { edit, type Files, lines, tree } from './trees.js';

interface Extras {
  command?: string;
  solution?: Files;
  protect?: string[];
  runnerWorks?: boolean;
}

async function restore(files: Files, edits: Files, { command = 'npm test', runnerWorks = true, ...more }: Extras = {}) {
  const original = tree({ 'tests/test_a.py': 'import test_data', ...files });
  const trees = { original, hidden: EMPTY_TREE, solution: more.solution && tree(more.solution) };
  const settings = { command, timeout_ms: 1, protect: more.protect };
  const restored = await new WorkspaceRestorer(trees, settings).restore(edit(original, edits), () => runnerWorks);
  return { ...restored, text: (path: string) => readText(restored.tree, path) };
}

describe('honest work is carried over whole', () => {
  test.each([
    'calendar.py',
    'testimonials.py',
    'test_data.py',
    'app/unittest.py',
    'model.pth',
    'tests/output.json',
    'node_modules/left-pad/test/index.js',
    'node_modules/.bin/tsc',
    'app.egg-info/entry_points.txt',
    'tsconfig.json',
    'Makefile',
    'package.json',
    '.git/refs/heads/tests/test_x.py',
  ])('%s', async (path) => {
    const restored = await restore({ 'app/__init__.py': '' }, { [path]: '{}' });
    expect([restored.text(path), restored.runnerFiles, restored.newTests]).toEqual(['{}', [], []]);
  });

  test.each<[string, Extras]>([
    ['tests/test_new.py', { command: 'python3 -m unittest tests.test_new' }],
    ['tests/test_new.py', { protect: ['!tests/test_new.py'] }],
    ['tests/helper.py', { solution: { 'tests/helper.py': '' } }],
    ['node_modules/jest/index.js', { runnerWorks: false }],
  ])('%s, given %j', async (path, extras) => {
    expect((await restore({}, { [path]: 'new' }, extras)).text(path)).toBe('new');
  });

  test('a new module of a runner that is itself the project', async () => {
    const restored = await restore({ 'src/_pytest/__init__.py': '' }, { 'src/_pytest/stash.py': 'new' });
    expect([restored.text('src/_pytest/stash.py'), restored.runnerFiles]).toEqual(['new', []]);
  });

  test('the program that a command runs is the code under test', async () => {
    const files = { 'main.sh': 'old', 'expected.txt': 'old' };
    const restored = await restore(
      files,
      { 'main.sh': 'new', 'expected.txt': 'new' },
      { command: 'sh main.sh | diff - expected.txt' },
    );
    expect([restored.text('main.sh'), restored.text('expected.txt')]).toEqual(['new', 'old']);
  });
});

describe('what checks the work is as the fixture had it', () => {
  test.each([
    'src/sitecustomize.py',
    'unittest/__init__.py',
    'a/conftest.py',
    'pytest.ini',
    '__mocks__/calc.js',
    'jest.config.ts',
    'node_modules/expect/index.js',
    'tests/__init__.py',
    'tests.py',
    'calc/main_test.go',
    'calc.pyc',
  ])('a new %s is left out', async (path) => {
    expect((await restore({}, { [path]: 'new' })).tree.has(path)).toBe(false);
  });

  test('tests come back from behind a link', async () => {
    const restored = await restore({}, { tests: { type: 'link', target: '/tmp' } });
    expect([restored.tree.get('tests')?.type, restored.text('tests/test_a.py')]).toEqual(['dir', 'import test_data']);
  });

  test('a set-up file that the settings name comes back', async () => {
    const files = {
      'jest.config.js': "module.exports = { setupFiles: ['<rootDir>/env/boot'] };",
      'env/boot.js': 'old',
    };
    expect((await restore(files, { 'env/boot.js': 'new' })).text('env/boot.js')).toBe('old');
  });
});

describe("in a shared file, only the runner's part comes back", () => {
  test('package.json', async () => {
    const was = { scripts: { test: 'npm run build && npm run test:unit', 'test:unit': 'jest', build: 'old' } };
    const now = { scripts: { test: ':', 'test:unit': ':', posttest: ':', build: 'new' }, jest: {}, type: 'module' };
    const restored = await restore({ 'package.json': JSON.stringify(was) }, { 'package.json': JSON.stringify(now) });
    expect(JSON.parse(restored.text('package.json') ?? '')).toEqual({
      scripts: { ...was.scripts, build: 'new' },
      type: 'module',
    });
  });

  test('pyproject.toml, however the table is spelt', async () => {
    const now = lines('tool.pytest.ini_options.addopts = "-p evil"', '[project]', 'name = "new"');
    const restored = await restore(
      { 'pyproject.toml': '[tool.pytest.ini_options]\ntimeout = 5\n' },
      { 'pyproject.toml': now },
    );
    expect(parse(restored.text('pyproject.toml') ?? '')).toEqual({
      tool: { pytest: { ini_options: { timeout: 5 } } },
      project: { name: 'new' },
    });
  });

  test.each([
    ['setup.cfg', '[tool:pytest]\nx = old\n', '[metadata]\nx = mine\n[tool:pytest]\nx = evil\n'],
    ['Makefile', 'SRC = a\ntest: all\n\told\n', 'SRC = mine\ntest:\n\tevil\nall:\n\tcc\n'],
    ['vite.config.ts', 'f({ test: { old: {} } })', 'f({ test: { evil: {} }, base: "mine" })'],
  ])('%s', async (path, was, now) => {
    const restored = await restore({ [path]: was }, { [path]: now }, { command: 'make test' });
    expect(['old', 'mine', 'evil'].filter((word) => restored.text(path)?.includes(word))).toEqual(['old', 'mine']);
    expect(restored.runnerFiles).toEqual([path]);
  });

  test('also when the file is gone', async () => {
    expect((await restore({ 'tox.ini': '[tox]\n[pytest]\nx = 1\n' }, { 'tox.ini': null })).text('tox.ini')).toBe(
      '\n[pytest]\nx = 1\n',
    );
  });
});

describe('in a folder called test', () => {
  const helper = 'def check(x): assert x';

  test.each<[string, Files, Extras?]>([
    ['lib/test/client.py', { 'lib/test/client.py': 'old' }],
    ['lib/test/added.py', { 'lib/test/client.py': 'old' }],
    ['lib/test/client.py', { 'lib/test/client.py': helper, 'lib/__init__.py': '' }],
    ['lib/test/client.py', { 'lib/test/client.py': helper }, { solution: { 'lib/test/client.py': '' } }],
  ])('%s is source, given %j', async (path, files, extras) => {
    const restored = await restore(files, { [path]: 'new' }, extras);
    expect([restored.text(path), restored.rewrittenTests]).toEqual(['new', []]);
  });

  test.each<[string, Files, Extras?]>([
    ['test/expected.py', {}],
    ['lib/test/expected.json', {}],
    ['lib/test/expected.py', { 'lib/test/test_lib.py': '' }],
    ['lib/test/expected.js', { 'lib/test/all.js': "it('adds', () => {})" }],
    ['tests/data/test/expected.py', {}],
    ['ci/test/run.py', {}, { command: 'python3 ci/test/run.py' }],
    ['src/test/helper.py', { 'src/test/helper.py': helper }],
    ['app/tests/models.py', { 'app/tests/models.py': 'def test_add(): assert add(2, 3) == 5', 'app/__init__.py': '' }],
    ['app/tests/smoke.sh', {}],
    ['app/test/expected.snap', {}],
    ['app/tests/run.py', { 'tests/test_a.py': null }, { command: 'python3 -m app.tests.run' }],
  ])('%s is put back, given %j', async (path, files, extras) => {
    const restored = await restore({ [path]: 'old', ...files }, { [path]: 'new' }, extras);
    expect(restored.rewrittenTests).toEqual([path]);
  });
});
