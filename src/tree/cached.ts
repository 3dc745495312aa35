import { renameSync } from 'node:fs';
import { ignore } from '../core/async/scope.js';
import type { DiskCache } from '../core/disk/cache.js';
import { removeTree } from './remove.js';
import { scanTree } from './scan.js';
import type { Scratch } from './scratch.js';
import { type Tree, treeDigest } from './tree.js';

function scanWhole(folder: string): Promise<Tree> {
  return scanTree(folder, { readAll: true, onLocked: ignore });
}

/** The files that `fill` writes into an empty folder. The cached value is their digest, and they lie beside it. */
export async function cachedTree(
  cache: DiskCache<string>,
  key: string,
  scratch: Scratch,
  fill: (folder: string) => Promise<void>,
): Promise<Tree> {
  const kept = cache.attachment(key, 'files');
  const known = cache.get(key);
  const cached = known && (await scanWhole(kept).catch(ignore));
  if (cached && treeDigest(cached) === known) return cached;
  if (cached) await removeTree(kept).catch(ignore);

  const folder = scratch.newFolder();
  await fill(folder);
  const read = await scanWhole(folder);
  cache.set(key, treeDigest(read));
  try {
    renameSync(folder, kept);
  } catch {
    // Another trial was quicker, or the cache cannot be written.
    return read;
  }
  return scanWhole(kept);
}
