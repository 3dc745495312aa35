import fs, { readdirSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { mergeTree } from '../../../src/tree/merge.js';
import { scanTree } from '../../../src/tree/scan.js';
import { fileEntry, filterTree, identityOf, sameEntry, treeOf, treeOfTexts } from '../../../src/tree/tree.js';
import { writeTree } from '../../../src/tree/write.js';
import { readIn } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';

const OPTIONS = { draftName: '.draft' };
const listing = (tree) => Object.fromEntries([...tree].map(([path, entry]) => [path, identityOf(entry)]));

async function folderOf(tree) {
  const root = tempFolder();
  await writeTree(tree, root);
  return root;
}

test.each([
  ['both edit a file', { a: 'theirs' }, { a: 'mine', 'dir/b': 'old' }, { a: 'mine' }, ['a']],
  ['the user edits what is deleted', { 'dir/b': 'old' }, { a: 'mine' }, { a: 'mine' }, ['a']],
  ['the user deletes what is edited', { a: 'theirs', 'dir/b': 'old' }, {}, {}, ['a']],
  ['both add one name', { a: 'old', 'dir/b': 'old', c: 'theirs' }, { c: 'mine' }, { c: 'mine' }, ['c']],
  ['both make the same edit', { a: 'same', 'dir/b': 'old' }, { a: 'same' }, { a: 'same' }, []],
  [
    'the user adds to a folder that is removed',
    { a: 'old' },
    { 'dir/b': 'old', 'dir/new': 'mine' },
    { 'dir/new': 'mine' },
    ['dir'],
  ],
  [
    'the user adds to a folder that becomes a file',
    { a: 'old', dir: 'theirs' },
    { 'dir/new': 'mine' },
    { 'dir/new': 'mine' },
    ['dir'],
  ],
  ['the user removes a folder that is added to', { a: 'old', 'dir/b': 'old', 'dir/c': 'theirs' }, {}, {}, ['dir/c']],
])('%s', async (_case, theirs, mine, expected, conflicts) => {
  const root = await folderOf(treeOfTexts(mine));
  expect(await mergeTree(root, treeOfTexts({ a: 'old', 'dir/b': 'old' }), treeOfTexts(theirs), OPTIONS)).toEqual(
    conflicts,
  );
  expect(listing(await scanTree(root))).toEqual(listing(treeOfTexts(expected)));
});

test('nothing is written through a link that took the place of a folder', async () => {
  const outside = tempFolder({ b: 'old' });
  const root = await folderOf(treeOf([['dir', { type: 'link', target: outside }]]));
  const conflicts = await mergeTree(
    root,
    treeOfTexts({ 'dir/b': 'old' }),
    treeOfTexts({ 'dir/b': 'new', 'dir/c': '' }),
    OPTIONS,
  );
  expect([conflicts, readdirSync(outside), readIn(outside, 'b')]).toEqual([['dir/b', 'dir/c'], ['b'], 'old']);
});

const entries = fc.oneof(
  fc.tuple(fc.constantFrom('1', '2', '3'), fc.constantFrom(0o644, 0o755)).map(([text, mode]) => fileEntry(text, mode)),
  fc.constantFrom(0o755, 0o555).map((mode) => ({ type: 'dir', mode })),
  fc.constant({ type: 'link', target: 'a' }),
);
const paths = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
const trees = fc.array(fc.tuple(paths, entries), { maxLength: 8 }).map((all) => filterTree(treeOf(all), () => true));

/** Lets a merge make this many changes to the disk, and fails every later one, as if it had been killed. */
async function killedAfter(calls, work) {
  let left = calls;
  for (const name of [
    'renameSync',
    'unlinkSync',
    'rmdirSync',
    'mkdirSync',
    'writeFileSync',
    'chmodSync',
    'symlinkSync',
  ]) {
    const real = fs[name];
    vi.spyOn(fs, name).mockImplementation((...args) => {
      if (left-- <= 0) throw new Error('killed');
      return real(...args);
    });
  }
  syncBuiltinESMExports();
  try {
    return await work().then(
      () => false,
      (error) => error.message === 'killed' || Promise.reject(error),
    );
  } finally {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
  }
}

test('a merge that is killed leaves each file old or new, and the next one finishes it', async () => {
  let kills = 0;
  const property = fc.asyncProperty(trees, trees, fc.nat(10), async (base, wanted, calls) => {
    const root = await folderOf(base);
    kills += Number(await killedAfter(calls, () => mergeTree(root, base, wanted, OPTIONS)));
    const found = await scanTree(root);
    for (const [path, entry] of base) {
      if (entry.type === 'dir' || (wanted.get(path)?.type ?? 'dir') === 'dir') continue;
      expect(sameEntry(found.get(path), entry) || sameEntry(found.get(path), wanted.get(path))).toBe(true);
    }
    expect(await mergeTree(root, base, wanted, OPTIONS)).toEqual([]);
    expect(listing(await scanTree(root))).toEqual(listing(wanted));
  });
  await fc.assert(property, { seed: 13, numRuns: 300 });
  expect(kills).toBeGreaterThan(50);
});

test("no file of the user's is ever changed or removed", async () => {
  const property = fc.asyncProperty(trees, trees, trees, async (base, wanted, mine) => {
    const root = await folderOf(mine);
    await mergeTree(root, base, wanted, OPTIONS);
    const found = await scanTree(root);
    for (const [path, entry] of mine) {
      if (entry.type !== 'dir' && !sameEntry(entry, base.get(path)))
        expect(sameEntry(found.get(path), entry), path).toBe(true);
    }
    expect(readdirSync(root)).not.toContain('.draft');
  });
  await fc.assert(property, { seed: 13, numRuns: 300 });
});
