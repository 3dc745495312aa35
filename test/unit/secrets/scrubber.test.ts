import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { Scrubber } from '../../../src/secrets/scrubber.js';
import { scanTree } from '../../../src/tree/scan.js';
import { updateTree } from '../../../src/tree/write.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

const KEY = 'sk-made-up-0123456789abcdef';

test("a key that was committed and then deleted is removed from git's objects", async () => {
  const root = tempFolder({ '.env': `KEY=${KEY}\n`, other: 'kept\n' });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@localhost', ...args], {
      cwd: root,
      encoding: 'utf8',
    });
  git('init', '--quiet');
  git('add', '.');
  git('commit', '--quiet', '-m', 'first');
  git('rm', '--quiet', '.env');
  const before = await scanTree(root);
  const { tree, found } = await new Scrubber(new Masker({ KEY }), tempFolder).scrub(before);
  expect(found).toEqual([{ name: 'KEY', path: expect.stringContaining('.git/objects/') }]);
  await updateTree(root, before, tree);
  const objects = git('cat-file', '--batch-all-objects', '--batch');
  expect(objects).toContain(`KEY=${'*'.repeat(KEY.length)}\n`);
  expect(objects).not.toContain(KEY);
  git('commit', '--quiet', '-m', 'second');
  expect(git('show', 'HEAD:other')).toBe('kept\n');
});

test('a pack that holds a key is emptied, unless the subject was given that pack', async () => {
  const root = tempFolder({ other: 'kept\n'.repeat(50) });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@localhost', ...args], { cwd: root });
  git('init', '--quiet');
  for (const text of ['one', 'two', `${'kept\n'.repeat(50)}${KEY}`]) {
    writeFiles(root, { file: text });
    git('add', '.');
    git('commit', '--quiet', '-m', 'next');
  }
  git('rm', '--quiet', 'file');
  git('gc', '--quiet');
  const packed = await scanTree(root);
  const { tree, found } = await new Scrubber(new Masker({ KEY }), tempFolder).scrub(packed);
  expect(found).toEqual([{ name: 'KEY', path: expect.stringMatching(/\.pack$/) }]);
  expect(tree.get(found[0].path)).toMatchObject({ size: 0 });
  const given = new Scrubber(new Masker({ KEY }), tempFolder);
  given.skipPacksOf(packed);
  expect(await given.find(packed)).toEqual([]);
});
