import { readdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scanTree } from '../../../src/tree/scan.js';
import { Scratch } from '../../../src/tree/scratch.js';
import { fileEntry, filterTree, identityOf, treeOf, treeOfTexts } from '../../../src/tree/tree.js';
import { writeTree } from '../../../src/tree/write.js';
import { JobFolder } from '../../../src/verify/runner/job-folder.js';
import { tempFolder } from '../../support/temp.js';
import { runs } from '../fuzz/outcome.js';

const sessionIn = (root) => ({ owner: undefined, scratch: Scratch.open(root) });

const path = fc.array(fc.constantFrom('a', 'b\udcff'), { minLength: 1, maxLength: 3 }).map((all) => all.join('/'));
const entry = fc.oneof(
  fc
    .tuple(fc.constantFrom('x', 'y'), fc.constantFrom(0o644, 0o555), fc.constantFrom(1000.25, 2000))
    .map(([text, mode, mtime]) => ({ ...fileEntry(text, mode), mtime })),
  fc.constantFrom(0o755, 0o555).map((mode) => ({ type: 'dir', mode })),
  fc.constant({ type: 'link', target: 'a' }),
  fc.constant({ type: 'skipped', why: 'special', mode: 0o644, size: 0 }),
);
const tree = fc.array(fc.tuple(path, entry), { maxLength: 6 }).map((all) => filterTree(treeOf(all), () => true));

test('whatever was expected, a filled folder is like one that was written afresh, times included', async () => {
  const session = sessionIn(tempFolder());
  const listing = async (root) => Array.from(await scanTree(root), ([name, one]) => [name, identityOf(one), one.mtime]);
  const property = fc.asyncProperty(tree, tree, async (expected, wanted) => {
    const [folder, fresh] = [new JobFolder(session, expected), session.scratch.newFolder()];
    await folder.fill(wanted, undefined);
    await writeTree(wanted, fresh);
    expect(await listing(folder.path)).toEqual(await listing(fresh));
  });
  await fc.assert(property, runs(200));
});

test('a link that the waiting container made is never written through', async () => {
  const outside = tempFolder({ precious: '' });
  const folder = new JobFolder(sessionIn(tempFolder()));
  for (const name of ['file', 'folder']) symlinkSync(outside, join(folder.path, name));
  await expect(folder.fill(treeOfTexts({ file: '', 'folder/new': '' }), undefined)).rejects.toThrow('ENOTDIR');
  expect(readdirSync(outside)).toEqual(['precious']);
});

const links = Array.from({ length: 5001 }, (_, n) => [`locked/${n}`, { type: 'link', target: 'a' }]);
const MANY = treeOf([['locked', { type: 'dir', mode: 0o555 }], ...links]);

test('a folder of many files is gone when the launcher ends', async () => {
  const root = tempFolder();
  const scratch = Scratch.open(root);
  const folder = new JobFolder({ owner: undefined, scratch });
  await folder.fill(MANY, undefined);
  folder.discard();
  expect(readdirSync(root)).toEqual([basename(scratch.path)]);
  await scratch.close();
  expect(readdirSync(root)).toEqual([]);
});
