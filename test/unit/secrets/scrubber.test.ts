import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { Scrubber } from '../../../src/secrets/scrubber.js';
import { scanTree } from '../../../src/tree/scan.js';
import { updateTree } from '../../../src/tree/write.js';
import { tempFolder } from '../../support/temp.js';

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
