import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { extractTar } from '../../../src/tree/tar/extract.js';
import { checksumOf, packTar } from '../../../src/tree/tar/pack.js';
import { fileEntry } from '../../../src/tree/tree.js';
import { readIn } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';

const FILE = fileEntry('planted');
const FOLDER = { type: 'dir', mode: 0o755 };
const link = (target) => ({ type: 'link', target });
const archiveOf = (...entries) => Buffer.concat([...packTar(entries, { uid: 0, gid: 0 })]);

/** Overwrites part of a header, and keeps its checksum right. */
function patched(archive, at, text, header = 0) {
  const block = archive.subarray(header * 512, (header + 1) * 512);
  block.write(text, at, 'latin1');
  block.write(`${checksumOf(block).toString(8).padStart(6, '0')}\0`, 148);
  return archive;
}

function setting() {
  const outside = tempFolder({ precious: 'untouched' });
  const root = join(outside, 'root');
  return {
    root,
    extract: (archive) => extractTar(Readable.from([archive]), root),
    expectNoEscape() {
      expect(readdirSync(outside)).toEqual(['precious', 'root']);
      expect(readIn(outside, 'precious')).toBe('untouched');
      expect(statSync(join(outside, 'precious')).nlink).toBe(1);
    },
  };
}

test.each([
  ['a path upwards', archiveOf(['w/../planted', FILE])],
  ['an absolute path', archiveOf(['w//planted', FILE])],
  ['a file below a link', archiveOf(['w/up', link('..')], ['w/up/planted', FILE])],
  ['a file over a link', archiveOf(['w/a', link('../precious')], ['w/a', FILE])],
  ['a folder over a link', archiveOf(['w/up', link('..')], ['w/up', FOLDER])],
  ['a link to nothing', archiveOf(['w/a', link('')])],
  ['a wrong checksum', Buffer.concat([Buffer.from('x'), archiveOf(['w/a', FILE]).subarray(1)])],
  ['a negative size', patched(archiveOf(['w/a', FILE]), 124, '-0000000001')],
  ['an endless extended header', patched(archiveOf([`w/${'n'.repeat(200)}`, FILE]), 124, '77777777777')],
])('an archive with %s is refused', async (_what, archive) => {
  const { extract, expectNoEscape } = setting();
  await expect(extract(archive)).rejects.toMatchObject({ code: 'bad_archive' });
  expectNoEscape();
});

test.each([
  ['a hard link to the outside', patched(archiveOf(['w/a', link('w/../precious')]), 156, '1')],
  ['a device', patched(archiveOf(['w/a', fileEntry('')]), 156, '3')],
])('%s is reported, and not made', async (_what, archive) => {
  const { root, extract, expectNoEscape } = setting();
  expect(await extract(archive)).toEqual(new Map([['a', 'special']]));
  expect(readdirSync(root)).toEqual([]);
  expectNoEscape();
});

test('set-id bits are dropped', async () => {
  const { root, extract } = setting();
  await extract(archiveOf(['w/a', fileEntry('x', 0o6755)]));
  expect(statSync(join(root, 'a')).mode & 0o7777).toBe(0o755);
});

test('an archive that is cut anywhere before its end marker is an error', async () => {
  const archive = archiveOf(
    ['w/d', FOLDER],
    [`w/d/${'n'.repeat(120)}`, fileEntry('x'.repeat(700))],
    ['w/l', link('d')],
  );
  const boundaries = Array.from({ length: archive.length / 512 - 1 }, (_, block) => [block * 512]);
  const property = fc.asyncProperty(fc.nat(archive.length - 513), (length) =>
    expect(setting().extract(archive.subarray(0, length)))
      .rejects.toMatchObject({ code: 'bad_archive' })
      .then(() => {}),
  );
  await fc.assert(property, { seed: 1, numRuns: 50, examples: boundaries });
});
