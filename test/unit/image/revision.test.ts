import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publicAddress, type Revision, revisionOf } from '../../../src/image/provenance/revision.js';
import { tempFolder } from '../../support/temp.js';
import { Project } from './project.js';

function revision(source: Project, exclude: string[] = []): Promise<Revision> {
  return revisionOf(source.request({ exclude }), []);
}

test('a repository is dirty with an untracked file, even one that its settings hide', async () => {
  const source = new Project({ '.gitignore': 'ignored', ignored: '' });
  const commit = source.commit();
  source.write({ 'out/my runs/1/run.json': '' }).git('config', 'status.showUntrackedFiles', 'no');
  const runs = [source.path('out/my runs'), '/elsewhere'];
  expect(await revision(source, runs)).toMatchObject({ name: commit, dirty: false, kind: 'repository' });
  expect(await revision(source)).toMatchObject({ name: `${commit}-dirty`, dirty: true });
});

test('asking leaves the index as it is', async () => {
  const source = new Project({ a: '' });
  source.commit();
  utimesSync(source.path('a'), 1000, 1000);
  const index = readFileSync(source.path('.git/index'));
  expect((await revision(source)).dirty).toBe(false);
  expect(readFileSync(source.path('.git/index'))).toEqual(index);
});

test('a subfolder is dirty only by what the build reads', async () => {
  const top = new Project({ 'agent/a': '', 'other/a': '' });
  const commit = top.commit();
  const source = new Project({}, top.path('agent'));
  top.write({ 'other/a': 'edited' });
  expect(await revision(source)).toMatchObject({ name: commit, kind: 'subfolder' });
  expect((await revisionOf(source.request(), [top.root])).dirty).toBe(true);
});

test('a linked worktree has its own commit', async () => {
  const main = new Project({ a: '' });
  const commit = main.commit();
  const root = join(tempFolder(), 'linked');
  main.git('worktree', 'add', root);
  main.commit();
  expect(await revision(new Project({}, root))).toMatchObject({ name: commit, kind: 'linked-worktree' });
});

test('an edit in a submodule is dirty', async () => {
  const [library, source] = [new Project({ a: '' }), new Project()];
  library.commit();
  source.commit();
  source.git('submodule', 'add', library.root, 'library');
  source.commit();
  expect((await revision(source)).dirty).toBe(false);
  expect((await revision(source.write({ 'library/a': 'edited' }))).dirty).toBe(true);
  expect((await revision(new Project({}, source.path('library')))).kind).toBe('repository');
});

test('the revision is unknown outside git, before a commit, and in a folder that git ignores', async () => {
  const source = new Project({ '.gitignore': 'tmp', 'tmp/agent/a': '' });
  expect(await revision(source)).toMatchObject({ name: 'unknown', dirty: false, kind: 'not-in-git' });
  source.git('init');
  expect(await revision(source)).toMatchObject({ name: 'unknown', kind: 'no-commit' });
  source.commit();
  for (const folder of ['tmp', 'tmp/agent']) {
    expect(await revision(new Project({}, source.path(folder)))).toMatchObject({ name: 'unknown', kind: 'not-in-git' });
  }
});

test('a repository that git cannot read gets a warning', async () => {
  const found = await revision(new Project({ '.git': 'gitdir: gone' }));
  expect(found).toMatchObject({ name: 'unknown', warnings: [{ code: 'git_unreadable' }] });
});

test.each([
  ['https://example.com/a/b.git', 'https://example.com/a/b.git'],
  ['https://user:made/up@pass@example.com:8443/a?token=made-up#x', 'https://example.com:8443/a'],
  ['https://made-up-token@example.com/a', 'https://example.com/a'],
  ['git@example.com:a/b.git', 'ssh://example.com/a/b.git'],
  ['user:made-up@example.com:a/b.git', 'ssh://example.com/a/b.git'],
  ['ssh://git@example.com:2222/a', 'ssh://example.com:2222/a'],
  ['/home/someone/repository', undefined],
  ['file:///home/someone/repository', undefined],
  ['ext::helper made-up', undefined],
  ['', undefined],
])('the remote %j is labelled %j', (remote, address) => {
  expect(publicAddress(remote)).toBe(address);
});
