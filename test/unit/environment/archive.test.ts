import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyScrubbed } from '../../../src/environment/system/archive.js';
import { Masker } from '../../../src/secrets/masker.js';
import { tempFolder } from '../../support/temp.js';

const KEY = 'made-up-key-0123456789';

test('archives that lie end to end become one that tar reads, with no key in a content, a name or a link', async () => {
  const long = `${'n'.repeat(120)}${KEY}`;
  const cwd = tempFolder({ content: `${'x'.repeat(2 ** 20 - 5)}${KEY}`, [KEY]: '', [long]: 'last' });
  symlinkSync(KEY, join(cwd, 'link'));
  const tar = (...args) => execFileSync('tar', args, { cwd, maxBuffer: 2 ** 24 });
  const [raw, kept] = [join(cwd, 'raw'), join(cwd, 'kept')];
  const both = Buffer.concat([tar('-cf', '-', 'content', KEY), tar('-cf', '-', 'link', long)]);
  writeFileSync(raw, both);

  await copyScrubbed(raw, kept, new Masker({ KEY }));
  expect(readFileSync(kept).includes(KEY)).toBe(false);
  const names = ['content', KEY, 'link', long].map((name) => name.replace(KEY, '*'.repeat(KEY.length)));
  expect(String(tar('-tf', kept)).trim().split('\n')).toEqual(names);

  for (const length of [0, 2000]) {
    writeFileSync(raw, both.subarray(0, length));
    await expect(copyScrubbed(raw, kept, new Masker())).rejects.toMatchObject({ code: 'bad_archive' });
  }
});
