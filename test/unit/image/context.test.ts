import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, renameSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { imageName } from '../../../src/config/image.js';
import { defaultName } from '../../../src/image/build/tags.js';
import { findLayout, type Layout } from '../../../src/image/context/layout.js';
import { type ListedEntry, type Listing, listContext } from '../../../src/image/context/listing.js';
import { digestContext } from '../../../src/image/context/manifest.js';
import {
  changesSince,
  decodeSummary,
  encodeSummary,
  foldersToCollapse,
  LABEL_ENTRIES,
  summarizeFiles,
} from '../../../src/image/provenance/file-summary.js';
import { Project } from './project.js';

/** As if every file were long settled, so that the cache takes it. */
const LATER = Date.now() + 3_600_000;

function listingOf(source: Project, request = source.request()): Promise<Listing> {
  return listContext(findLayout(request) as Layout, request, () => true);
}

async function digestOf(source: Project, request = source.request()): Promise<string> {
  return (await digestContext(findLayout(request) as Layout, await listingOf(source, request), LATER, request)).digest;
}

describe('ignore rules', () => {
  const names = ['a.md', 'b/a.md', 'b/c/a.md', 'b/c/d', '#e'];

  test.each([
    ['*.md\n#e', ['#e', 'b/a.md', 'b/c/a.md', 'b/c/d']],
    ['**/*.md\n\\#e', ['b/c/d']],
    ['\ufeff /b/ \r\n./?.md\r\n', ['#e']],
    ['b/**/a.md\n[^a-c]e', ['a.md', 'b/c/d']],
    ['*\n! b/c\nb/c/d', ['b/c/a.md']],
    ['*\n!**/a.md', ['a.md', 'b/a.md', 'b/c/a.md']],
    ['*\n!*/a.md', ['b/a.md']],
    ['Icon[\r]\nb', ['#e', 'a.md']],
    ['*\n!b[^x]a.md', ['b/a.md']],
    ['**.md', ['#e', 'b/c/d']],
    ['!b/c/d\nb', ['#e', 'a.md']],
    ['**\n!b/**\nb/x/../c', ['b/a.md']],
    ['B\nA.MD\n.\n(a|b).md\nb+', ['#e', ...names.slice(0, 4)]],
  ])('%j keeps %j', async (rules, kept) => {
    const source = new Project({
      Dockerfile: '',
      '.dockerignore': rules,
      ...Object.fromEntries(names.map((name) => [name, ''])),
    });
    expect([...(await listingOf(source)).keys()].filter((path) => names.includes(path))).toEqual(kept);
  });

  test.each([
    ['UTF-16', Buffer.from('\ufeff# keys\r\n.env\r\n', 'utf16le')],
    ['UTF-16 with no mark', Buffer.from('# keys\n.env', 'utf16le')],
    ['big-endian UTF-16', Buffer.from('\ufeff.env', 'utf16le').swap16()],
    ['Latin-1', Buffer.from('clé.pem', 'latin1')],
    ['CR line ends', Buffer.from('.env\rnotes\r')],
  ])('a file in %s is refused', (_, bytes) => {
    const request = new Project({ Dockerfile: '', '.dockerignore': bytes as never }).request();
    const refusal = { code: 'bad_dockerignore', message: expect.stringContaining('UTF-8') };
    expect(() => findLayout(request)).toThrow(expect.objectContaining(refusal));
  });

  test('a comment need not be UTF-8', async () => {
    const rules = Buffer.from('# clé\n.env', 'latin1');
    const source = new Project({ Dockerfile: '', '.dockerignore': rules as never, '.env': '' });
    expect([...(await listingOf(source)).keys()]).toEqual(['.dockerignore', 'Dockerfile']);
  });

  test('an ignored folder comes back only for what is kept in it', async () => {
    const source = new Project({ Dockerfile: '', '.dockerignore': '*\n!**/keep', 'a/b/keep': '', 'c/d': '' });
    expect([...(await listingOf(source)).keys()]).toEqual(['a', 'a/b', 'a/b/keep']);
  });
});

describe('the digest of a context', () => {
  const files = { Dockerfile: '', 'src/a': 'one', 'src/b': 'two' };

  test.each<[string, (source: Project) => unknown]>([
    [
      'content, with the old size and mtime',
      (source) => utimesSync(source.write({ 'src/a': 'ONE' }).path('src/a'), 1000, 1000),
    ],
    ['a mode', (source) => chmodSync(source.path('src/a'), 0o755)],
    ["a folder's mode", (source) => chmodSync(source.path('src'), 0o700)],
    ['a name', (source) => renameSync(source.path('src/b'), source.path('src/c'))],
    ['an empty folder', (source) => mkdirSync(source.path('empty'))],
    ['a link', (source) => symlinkSync('a', source.path('src/link'))],
  ])('changes with %s', async (_, edit) => {
    const source = new Project(files);
    utimesSync(source.path('src/a'), 1000, 1000);
    const before = await digestOf(source);
    await new Promise((resolve) => setTimeout(resolve, 20));
    edit(source);
    expect(await digestOf(source)).not.toBe(before);
  });

  test('is the same in another folder, at other times, and once there are runs', async () => {
    const other = new Project({ ...files, 'out/runs/1/run.json': '' });
    utimesSync(other.path('src/a'), 1000, 1000);
    expect(await digestOf(other, other.request({ exclude: [other.path('out/runs')] }))).toBe(
      await digestOf(new Project(files)),
    );
  });

  test.each([
    ['settled', 10_000, true],
    ['too new to trust', 0, false],
  ])('with a stamp that is %s, the cache is used: %s', async (_, age, cached) => {
    const source = new Project(files);
    const listing = await listingOf(source);
    const listedAt = (listing.get('src/a') as ListedEntry).ctimeMs + age;
    const digest = async (): Promise<string> =>
      (await digestContext(findLayout(source.request()) as Layout, listing, listedAt, source.request())).digest;
    const before = await digest();
    // With the old listing, this is a write that left the stamp as it was.
    source.write({ 'src/a': 'ONE' });
    expect((await digest()) === before).toBe(cached);
  });

  test('does not depend on a cache that is damaged, or cannot be written', async () => {
    const source = new Project(files);
    const before = await digestOf(source);
    const { cacheFolder } = source.request();
    for (const name of readdirSync(cacheFolder)) writeFileSync(join(cacheFolder, name), '{"stamp":');
    expect(await digestOf(source)).toBe(before);
    expect(await digestOf(source, source.request({ cacheFolder: source.path('src/a/cache') }))).toBe(before);
  });
});

test('the summary of a large context is small, and names what it can', () => {
  const many = Array.from({ length: 10_000 }, (_, at) => `data/${at % 4}/${randomBytes(8).toString('hex')}`);
  const paths = ['data', 'data/0', 'data/1', 'data/2', 'data/3', ...many, 'src', 'src/a', 'src/b'];
  const manifest = new Map(paths.map((path) => [path, 'as built']));
  const label = encodeSummary(summarizeFiles(manifest, foldersToCollapse(manifest, LABEL_ENTRIES)));
  expect(label.length).toBeLessThan(1000);
  manifest
    .set(many[1] ?? '', 'edited')
    .set('src/a', 'edited')
    .delete('src/b');
  expect(changesSince(decodeSummary(label) ?? new Map(), manifest)).toEqual([
    'files in data/1/ changed',
    'src/a changed',
    'src/b was deleted',
  ]);
});

test.each([
  ['/src/My Agent', 'my-agent'],
  ['/src/a, b:c é', 'a-b-c-e'],
  ['/src/.my_agent.js', 'my_agent.js'],
  ['/src/a._b--', 'a-b'],
  ['/src/代理', 'subject'],
  ['/', 'subject'],
])('the default name for %s', (root, name) => {
  expect(imageName.parse(defaultName(root))).toBe(`${name}-dogfood:local`);
});
