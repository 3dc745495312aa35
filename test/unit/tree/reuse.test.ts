import { appendFileSync, chmodSync, linkSync, mkdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { restock, salvage, takeStock } from '../../../src/tree/reuse.js';
import { scanTree } from '../../../src/tree/scan.js';
import { overlay, treeOfTexts } from '../../../src/tree/tree.js';
import { writeTree } from '../../../src/tree/write.js';
import { tempFolder } from '../../support/temp.js';
import { identities, trees } from './trees.js';

const anyTree = trees([0o644, 0o755, 0o400], [0o755, 0o555, 0o700]);

function dated(tree) {
  return new Map([...tree].map(([path, entry]) => [path, entry.type === 'file' ? { ...entry, mtime: 1000 } : entry]));
}

async function copyOf(tree) {
  const root = tempFolder();
  await writeTree(tree, root);
  return root;
}

test('whatever a used folder holds, it ends as a new copy would', async () => {
  const endsAsNew = async (fixture, damage, work) => {
    const root = await copyOf(dated(overlay(fixture, damage)));
    const wanted = dated(overlay(fixture, work));
    await restock(root, await takeStock(root, dated(fixture)), wanted);
    expect(identities(await scanTree(root))).toEqual(identities(wanted));
  };
  await fc.assert(fc.asyncProperty(anyTree, anyTree, anyTree, endsAsNew), { seed: 5, numRuns: 120 });
});

test('a file is held only if its bytes, mode and time are right and it has one name', async () => {
  const tree = dated(treeOfTexts({ same: 'aaa', bytes: 'aaa', mode: 'aaa', time: 'aaa', linked: 'aaa' }));
  const root = await copyOf(tree);
  writeFileSync(join(root, 'bytes'), 'aab');
  utimesSync(join(root, 'bytes'), 1000, 1000);
  chmodSync(join(root, 'mode'), 0o755);
  utimesSync(join(root, 'time'), 2000, 2000);
  linkSync(join(root, 'linked'), join(tempFolder(), 'elsewhere'));
  expect([...(await takeStock(root, tree)).keys()]).toEqual(['same']);
  expect([...(await scanTree(root)).keys()]).toEqual(['same']);
});

test('only what is wanted and untouched is salvaged', async () => {
  const wanted = treeOfTexts({ 'a/kept': '1', 'a/edited': '2', 'a/moded': '3', 'b/c/kept': '4', 'd/kept': '5' });
  const from = await copyOf(overlay(wanted, treeOfTexts({ 'd/hidden': 'secret' })));
  // The file system's clock moves in ticks.
  await sleep(20);
  const to = tempFolder();
  const sinceMs = statSync(to).ctimeMs;
  appendFileSync(join(from, 'a/edited'), 'x');
  chmodSync(join(from, 'a/moded'), 0o644);
  mkdirSync(join(from, 'a/added'));
  await salvage(from, to, wanted, sinceMs);
  expect([...(await scanTree(to)).keys()]).toEqual(['a', 'a/kept', 'b', 'b/c', 'b/c/kept', 'd', 'd/kept']);
});
