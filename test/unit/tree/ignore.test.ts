import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ignoredChanges } from '../../../src/run/finish/ignored.js';
import { gitIgnores } from '../../../src/tree/git/ignore.js';
import { patchBetween } from '../../../src/tree/git/patch.js';
import { splitPatch } from '../../../src/tree/git/split-patch.js';
import { treeOfTexts } from '../../../src/tree/tree.js';
import { tempFolder } from '../../support/temp.js';

const RULES = [
  'build/',
  '!build/',
  '/build',
  '*.log',
  '!keep.log',
  'a/x',
  '**/x',
  '/x',
  'X',
  '# x',
  '',
  'a/*',
  '!a/build',
  'x  ',
];
const PATHS = ['', 'a/', 'a/build/', 'a/a/', 'build/', '[b]/', '[b]/a/', 'b/'].flatMap((folder) =>
  ['x', 'keep.log', 'é.log', 'main.py'].map((name) => folder + name),
);

test('agrees with git on what nested .gitignore files ignore', () => {
  const rules = fc.shuffledSubarray(RULES, { maxLength: 4 }).map((lines) => `\ufeff${lines.join('\r\n')}`);
  const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null' };
  const agrees = (files) => {
    const cwd = tempFolder({ ...files, ...Object.fromEntries(PATHS.map((path) => [path, ''])) });
    spawnSync('git', ['init', '-q', '--template='], { cwd, env });
    const { stdout } = spawnSync('git', ['ls-files', '-oiz', '--exclude-standard'], { cwd, env, encoding: 'utf8' });
    const byGit = new Set(stdout.split('\0'));
    expect(PATHS.filter(gitIgnores(treeOfTexts(files)))).toEqual(PATHS.filter((path) => byGit.has(path)));
  };
  const files = fc.record({ 'a/.gitignore': rules, '.gitignore': rules, '[b]/.gitignore': rules });
  fc.assert(fc.property(files, agrees), { seed: 1, numRuns: 40 });
});

test('caches and ignored files are counted apart, unless they are protected', () => {
  const changes = { added: ['__pycache__/a.pyc', 'a.py', 'out/new'], modified: ['out/golden'], deleted: ['out/old'] };
  expect(ignoredChanges(treeOfTexts({ '.gitignore': 'out/' }), changes, ['out/golden'])).toEqual([
    '__pycache__/a.pyc',
    'out/new',
    'out/old',
  ]);
});

test('a patch splits into its files wherever its chunks end', () => {
  const files = { 'a b/"é"': 'diff --git a/x b/x\n', plain: 'one\rdiff --git a/y b/y\n', zero: '\0' };
  const parts = [...patchBetween(new Map(), treeOfTexts(files))];
  const bytes = Buffer.concat(parts);
  for (const size of [1, 7, bytes.length]) {
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const found = {};
    for (const { path, latin1 } of splitPatch(chunks)) found[path] = (found[path] ?? '') + latin1;
    expect(Object.entries(found)).toEqual(Object.keys(files).map((path, n) => [path, parts[n].toString('latin1')]));
  }
});
