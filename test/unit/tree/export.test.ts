import { chmodSync, existsSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportTree, findCommit } from '../../../src/tree/git/export.js';
import { scanTree } from '../../../src/tree/scan.js';
import { treeDigest } from '../../../src/tree/tree.js';
import { commit, git } from '../../support/git.js';
import { tempFolder } from '../../support/temp.js';

async function exported(source: string, ref: string): Promise<string> {
  return exportTree(await findCommit(source, ref), tempFolder());
}

const textOf = (...path: string[]): string => readFileSync(join(...path), 'utf8');

test('a commit comes out as a checkout of it would, and the repository stays byte for byte the same', async () => {
  const root = commit(tempFolder(), {
    '.gitattributes': 'kept.txt export-ignore\nstamp.txt export-subst\n',
    'kept.txt': 'old',
    'stamp.txt': '$Format:%H$',
    'a, b:c é/run.sh': '',
  });
  chmodSync(join(root, 'a, b:c é/run.sh'), 0o755);
  symlinkSync('kept.txt', join(root, 'link'));
  commit(root, {});
  commit(root, { 'kept.txt': 'new' });
  writeFileSync(join(root, 'staged.txt'), '');
  git(root, 'add', 'staged.txt');
  git(root, 'config', 'core.splitIndex', 'true');
  const before = treeDigest(await scanTree(root));

  const tree = await exported(root, 'HEAD~1');
  expect([textOf(tree, 'kept.txt'), textOf(tree, 'stamp.txt')]).toEqual(['old', '$Format:%H$']);
  expect(statSync(join(tree, 'a, b:c é/run.sh')).mode & 0o100).toBe(0o100);
  expect(readlinkSync(join(tree, 'link'))).toBe('kept.txt');
  expect(existsSync(join(tree, 'staged.txt'))).toBe(false);
  expect(treeDigest(await scanTree(root))).toBe(before);
});

test('a source in a subfolder of a sparse, linked worktree comes with what lies above it', async () => {
  const root = commit(tempFolder(), { 'shared/lib.py': 'lib' });
  commit(root, { 'agent/main.py': 'main' });
  const linked = join(tempFolder(), 'linked');
  git(root, 'worktree', 'add', '-q', linked);
  git(linked, 'sparse-checkout', 'set', 'agent');
  const tree = await exported(join(linked, 'agent'), 'HEAD');
  expect([textOf(tree, 'main.py'), textOf(tree, '../shared/lib.py')]).toEqual(['main', 'lib']);
  await expect(exported(join(linked, 'agent'), 'HEAD~1')).rejects.toThrow('has no folder agent/');
});

test('a submodule comes at the commit that the ref pins, even after it was removed', async () => {
  const root = commit(tempFolder(), { 'main.py': '' });
  git(root, 'submodule', 'add', '-q', commit(tempFolder(), { 'lib.py': 'one' }), 'vendor/lib');
  commit(root, {});
  commit(join(root, 'vendor/lib'), { 'lib.py': 'two' });
  commit(root, {});
  expect(textOf(await exported(root, 'HEAD~1'), 'vendor/lib/lib.py')).toBe('one');
  git(root, 'rm', '-q', 'vendor/lib');
  expect(textOf(await exported(root, 'HEAD'), 'vendor/lib/lib.py')).toBe('two');
  git(root, 'update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},vendor/lib`);
  git(root, 'commit', '-qm', 'pin a commit that nobody has');
  await expect(exported(root, 'HEAD')).rejects.toThrow('lacks the commit');
});

test.each(['nowhere', '--all', '', '^HEAD'])('the ref %j is refused', async (ref) => {
  await expect(findCommit(commit(tempFolder(), { a: '' }), ref)).rejects.toMatchObject({
    code: 'bad_ref',
    kind: 'usage',
  });
});
