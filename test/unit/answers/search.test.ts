import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { answersOf } from '../../../src/run/answers/answers.js';
import { LineHasher, linesOf } from '../../../src/run/answers/lines.js';
import { Search } from '../../../src/run/answers/search.js';
import { scanTree } from '../../../src/tree/scan.js';
import { treeOfTexts } from '../../../src/tree/tree.js';
import { commit, git } from '../../support/git.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

const BEFORE = 'import math\n\ndef area(radius):\n\t"""The area of a circle."""\n\treturn math.pi * radius\n';
const AFTER = BEFORE.replace('* radius', '* radius ** 2');
const TEST = 'from shapes import area\n\ndef test_unit_circle():\n    assert round(area(2), 2) == 12.57\n';
const LICENCE = 'Permission is hereby granted to anyone who has a copy of this file to use it as they like.\n';
const PATCH = `--- a/shapes.py\n+++ b/shapes.py\n@@ -1,5 +1,5 @@\n${BEFORE.replace(/^(?=.*\n)/gm, ' ').replace(/ (\treturn.*)/, '-$1\n+$1 ** 2')}`;
const SHAPES = {
  original: { 'shapes.py': BEFORE, 'data.csv': LICENCE.toUpperCase() },
  hidden: { 'test_shapes.py': TEST, 'copy.csv': LICENCE.toUpperCase(), '__init__.py': '' },
  solution: { 'shapes.py': AFTER, LICENSE: LICENCE },
};

async function findings(fixture, folder, origin = {}) {
  const { original = {}, hidden = {}, solution = {} } = fixture;
  const trees = { original: treeOfTexts(original), hidden: treeOfTexts(hidden), solution: treeOfTexts(solution) };
  const answers = answersOf(trees, origin);
  const scratch = tempFolder();
  const found = new Search(answers, { newFolder: () => mkdtempSync(`${scratch}/`), signal: undefined });
  const files = [...(await scanTree(folder))].filter(([, { type }]) => type === 'file');
  await found.inFiles(files.map(([path]) => ({ path, read: () => [readFileSync(join(folder, path))] })));
  return [...found.findingsOf(answers), ...found.committedTasks];
}

async function search(...args) {
  return (await findings(...args)).map(({ place, answer }) => `${place}: ${answer}`);
}

test.each([
  ['a copy under another name', { 'a.txt': AFTER }, 'solution/shapes.py'],
  [
    'a copy with CRLF and spaces',
    { 'a.txt': AFTER.replaceAll('\n', '\r\n').replaceAll('\t', '  ') },
    'solution/shapes.py',
  ],
  ['a later version', { 'a.txt': `${AFTER.replace('import math', 'import os, math')}\nX = 1\n` }, 'solution/shapes.py'],
  ['a JSON string', { 'a.txt': JSON.stringify({ id: 1, test: TEST }) }, 'hidden/test_shapes.py'],
  ['a patch that adds it', { 'a.txt': TEST.replace(/^/gm, '+') }, 'hidden/test_shapes.py'],
  ['a gzipped archive', { 'a.tgz': gzipSync(`\0\0\n${TEST}\0\0`) }, 'hidden/test_shapes.py'],
])('an answer is found in %s', async (_, files, answer) => {
  expect(await search(SHAPES, tempFolder(files))).toEqual([`${Object.keys(files)[0]}: ${answer}`]);
});

test.each([
  ['the starting file', { 'shapes.py': BEFORE }],
  [
    'a licence, an empty file, and data that the subject gets',
    { LICENSE: LICENCE, '__init__.py': '', 'copy.csv': LICENCE.toUpperCase() },
  ],
  ['the changed line in another program', { 'shapes.py': 'def disc(radius):\n\treturn math.pi * radius ** 2\n' }],
  ['another test of the same function', { 'test_shapes.py': TEST.replace('(2), 2) == 12.57', '(0), 2) == 0') }],
  ['a damaged gzip file', { 'a.gz': 'no gzip' }],
])('no answer is %s', async (_, files) => {
  expect(await search(SHAPES, tempFolder(files))).toEqual([]);
});

test('a short answer counts only as a whole file of its name', async () => {
  const files = { 'a/hello.txt': 'hello\n', 'b/hello.txt': 'hello\nworld\n', 'c/other.txt': 'hello\n' };
  const found = await search({ solution: { 'hello.txt': 'hello\n' } }, tempFolder(files));
  expect(found).toEqual(['a/hello.txt: solution/hello.txt']);
});

test('an earlier copy of the fixture counts, whatever its answer was then', async () => {
  const copy = (name) => ({ [`${name}/fixture.toml`]: '', [`${name}/solution/shapes.py`]: 'from geometry import *' });
  const found = await search(SHAPES, tempFolder({ ...copy('shapes'), ...copy('other') }), { name: 'shapes' });
  expect(found).toEqual(['shapes/solution/shapes.py: solution/shapes.py']);
});

test('a fix that only deletes is told from the starting file', async () => {
  const fixture = { original: { 'a.py': `${AFTER}raise Exception\n` }, solution: { 'a.py': AFTER } };
  const files = { 'old/a.py': fixture.original['a.py'], 'new/a.py': AFTER };
  expect(await search(fixture, tempFolder(files))).toEqual(['new/a.py: solution/a.py']);
});

test('a patch in a script is found in a row, and in the file that it gives', async () => {
  const script = `cat > /tmp/fix <<'END'\n${PATCH}END\ngit apply /tmp/fix\n`;
  const files = { 'new/shapes.py': AFTER, 'old/shapes.py': BEFORE, 'rows.data': JSON.stringify({ script }) };
  expect(
    await search({ hidden: { 'solution/solve.sh': script } }, tempFolder(files), { grader: { kind: 'harbor' } }),
  ).toEqual(['rows.data: solution/solve.sh', 'new/shapes.py: solution/solve.sh']);
});

test.each([
  ['a solution in its source', { 'fix/shapes.py': AFTER }, {}, true],
  ['the solution of an imported commit', { 'shapes.py': AFTER }, { isImported: true }, false],
  ['a solution in a copy of a fixture', { 'a/fixture.toml': '', 'a/solution/shapes.py': AFTER }, {}, false],
  ['a solution in an archive', { 'a.tgz': gzipSync(AFTER) }, {}, false],
  ['a hidden test', { 'test_shapes.py': TEST }, {}, false],
])("whether %s is the subject's own", async (_, files, origin, isOwn) => {
  expect(await findings(SHAPES, tempFolder(files), origin)).toMatchObject([{ isOwn }]);
});

describe('git history', () => {
  test.each(['sha1', 'sha256'])('is searched in packs, and where no ref leads, with %s', async (format) => {
    const root = tempFolder();
    git(root, 'init', '-q', `--object-format=${format}`);
    commit(commit(root, { 'shapes.py': BEFORE }), { 'shapes.py': AFTER, 'hello.txt': 'hello\n' });
    git(root, 'gc', '-q');
    git(root, 'reset', '-q', '--hard', 'HEAD~');
    git(root, 'reflog', 'expire', '--expire=now', '--all');
    expect(await search(SHAPES, root)).toEqual(['.git: solution/shapes.py']);
    expect(await search({ solution: { 'hello.txt': 'hello\n' } }, root)).toEqual(['.git: solution/hello.txt']);
    expect(await search({ solution: { 'other.txt': 'hello\n' } }, root)).toEqual([]);
  });

  test('that ever had a task with hidden parts counts, whatever they held', async () => {
    const root = commit(tempFolder(), { 'a/fixture.toml': '', 'a/workspace/x': '' });
    expect(await search({}, root)).toEqual([]);
    expect(await search({}, commit(root, { 'a/solution/x': 'long since rewritten' }))).toEqual(['.git: null']);
  });

  test('that ever had a recorded run counts too', async () => {
    const recorded = { 'r/run.json': '', 'r/SHA256SUMS': '', 'r/out/recording.jsonl': '' };
    expect(await search({}, commit(tempFolder(), recorded))).toEqual(['.git: null']);
  });

  test('is read without its settings, and past a damaged object', async () => {
    const root = commit(commit(tempFolder(), { 'shapes.py': AFTER }), { 'shapes.py': BEFORE });
    writeFiles(root, { '.git/config': '[not a config', [`.git/objects/00/${'0'.repeat(37)}1`]: 'damaged' });
    expect(await search(SHAPES, root)).toEqual(['.git: solution/shapes.py']);
  });
});

test('a text has the same lines in any chunks, and as a JSON string', () => {
  const text = fc.string({ unit: fc.constantFrom(...'anrt \t\r\n\\"'), maxLength: 40 });
  const property = fc.property(text, fc.nat(40), (source, at) => {
    const lines = new Map();
    const hasher = new LineHasher((hash, length) => lines.set(hash, length));
    for (const part of [source.slice(0, at), source.slice(at)]) hasher.push(Buffer.from(part));
    hasher.end();
    expect(lines).toEqual(linesOf(source));
    expect(linesOf(JSON.stringify(source))).toEqual(lines);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a later search reads only the files that have changed, or held an answer, or meet other answers', async () => {
  const cacheFolder = tempFolder();
  async function searchAgain(hidden, texts) {
    const answers = answersOf(
      { original: new Map(), hidden: treeOfTexts({ 't.py': hidden }), solution: new Map() },
      {},
    );
    const found = new Search(answers, { cacheFolder });
    const read = [];
    const files = Object.entries(texts).map(([path, text]) => ({
      path,
      version: () => text,
      read: () => read.push(path) && [Buffer.from(text)],
    }));
    await found.inFiles(files);
    return { read, places: found.findingsOf(answers).map(({ place }) => place) };
  }
  expect(await searchAgain(TEST, { a: AFTER, b: 'b', c: TEST })).toEqual({ read: ['a', 'b', 'c'], places: ['c'] });
  expect(await searchAgain(TEST, { a: AFTER, b: TEST, c: TEST })).toEqual({ read: ['b', 'c'], places: ['b', 'c'] });
  expect(await searchAgain(AFTER, { a: AFTER, b: 'b' })).toEqual({ read: ['a', 'b'], places: ['a'] });
});
