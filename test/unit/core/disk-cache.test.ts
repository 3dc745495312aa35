import { existsSync, mkdirSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DiskCache } from '../../../src/core/disk/cache.js';
import { tempFolder } from '../../support/temp.js';

test('a full cache drops the least recently used value, with its files', async () => {
  const folder = tempFolder();
  const cache = new DiskCache<number>(folder, 'kind', 2);
  cache.set('used', 1);
  const used = join(folder, readdirSync(folder)[0] ?? '');
  cache.set('unused', 2);
  mkdirSync(join(cache.attachment('unused', 'files'), 'inner'), { recursive: true });
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 2, 2);
  utimesSync(used, 1, 1);
  cache.get('used');
  await expect.poll(() => statSync(used).mtimeMs).toBeGreaterThan(2000);
  cache.set('new', 3);
  expect(['used', 'unused', 'new'].map((key) => cache.get(key))).toEqual([1, undefined, 3]);
  expect(existsSync(cache.attachment('unused', 'files'))).toBe(false);
});
