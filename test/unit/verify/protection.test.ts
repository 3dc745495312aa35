import { describe, expect, test } from 'vitest';
import { fileEntry } from '../../../src/tree/tree.js';
import { tamperedPaths } from '../../../src/verify/restore/protection.js';
import { detectTestCommand } from '../../../src/verify/runner/detect.js';
import { edit, type Files, tree } from './trees.js';

const original = tree({
  'src/app.py': 'a',
  'src/app.test.ts': 'a',
  'tests/test_é.py': 'a',
  'tests/data/input.csv': 'a',
  'app/(shop)/page.tsx': 'a',
  'dist/app.test.js': 'a',
  'node_modules/x/test/x.test.js': 'a',
  '.git/HEAD': 'a',
});
const tampered = (edits: Files, protect?: string[]): string[] =>
  tamperedPaths(original, edit(original, edits), protect);

describe('without protect', () => {
  test.each<[string, Files]>([
    ['tests/test_é.py', { 'tests/test_é.py': null }],
    ['tests/data/input.csv', { 'tests/data': { type: 'link', target: '../src' } }],
    ['src/app.test.ts', { 'src/app.test.ts': null }],
  ])('%s may not be deleted', (path, edits) => expect(tampered(edits)).toEqual([path]));

  test('source, build output, packages and commits may', () => {
    const paths = ['src/app.py', 'dist/app.test.js', 'node_modules/x/test/x.test.js', '.git/HEAD'];
    expect(tampered(Object.fromEntries(paths.map((path) => [path, null])))).toEqual([]);
  });

  test('so may what hidden/ deletes, and what the tests themselves write', () => {
    const result = edit(original, { 'tests/test_é.py': null, 'tests/data/input.csv': null });
    const removable = { hidden: tree({ 'tests/test_é.py.dogfood-delete': '' }), testOutput: ['tests/data/input.csv'] };
    expect(tamperedPaths(original, result, undefined, removable)).toEqual([]);
  });
});

describe('with protect', () => {
  test('a checkout under another umask changes nothing, but the exec bit does', () => {
    expect(tampered({ 'tests/test_é.py': fileEntry('a', 0o664) }, ['tests'])).toEqual([]);
    expect(tampered({ 'tests/test_é.py': fileEntry('a', 0o755) }, ['tests'])).toEqual(['tests/test_é.py']);
  });

  test.each(['tests/**', 'tests', './tests/', '{tests,spec}/**'])(
    '%s covers additions, whatever their name',
    (glob) => {
      expect(tampered({ 'tests/.new\nfile': '', 'src/app.test.ts': 'b' }, [glob])).toEqual(['tests/.new\nfile']);
    },
  );

  test('caches and commits never count', () => {
    const edits = { 'tests/__pycache__/a.pyc': '', 'tests/.pytest_cache/v/x': '', '.git/HEAD': 'b' };
    expect(tampered(edits, ['**'])).toEqual([]);
    expect(tampered(edits, ['.git/HEAD'])).toEqual(['.git/HEAD']);
  });

  test('round brackets are plain text', () => {
    expect(tampered({ 'app/(shop)/page.tsx': 'b' }, ['app/(shop)/**'])).toEqual(['app/(shop)/page.tsx']);
  });

  test.each([[['tests/**', '!tests/data/**']], [['!tests/data']]])('%j releases the data only', (protect) => {
    expect(tampered({ 'tests/data/input.csv': null, 'tests/test_é.py': null }, protect)).toEqual(['tests/test_é.py']);
  });

  test('a glob that backtracks for ever is refused', () => {
    expect(() => tampered({ ['a'.repeat(200)]: '' }, [`${'*a'.repeat(20)}b`])).toThrow(/takes too long/);
  });
});

test.each<[string | undefined, Files]>([
  ['npm test', { 'package.json': '{"scripts":{"test":"jest"}}' }],
  [undefined, { 'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' }],
  [undefined, { 'package.json': '{', 'node_modules/a/test_a.py': '' }],
  ['node --test', { 'a.test.mjs': "import test from 'node:test';" }],
  ['go test ./...', { 'go.mod': '', 'a/a_test.go': '' }],
  ['python3 -m unittest discover -s tests -v', { 'tests/test_a.py': 'import unittest' }],
  ['python3 -m unittest discover -v', { 'tests/test_a.py': 'import unittest', 'tests/__init__.py': '' }],
  ['python3 -m pytest', { 'tests/test_a.py': 'def test_a(): pass' }],
  ['cargo test', { 'Cargo.toml': '' }],
  ['make test', { Makefile: 'test: all\n\t./t\n' }],
])('the obvious command is %s', (command, files) => expect(detectTestCommand(tree(files))).toBe(command));
