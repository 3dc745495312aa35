import { chmodSync, existsSync, linkSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../../core/digest.js';
import { scanEntry } from '../../tree/scan.js';
import type { FileEntry } from '../../tree/tree.js';
import { Pack } from './pack.js';

// Runs of one fixture have hard links to one read-only pack. The cache has one more, named `<contents>.<its own digest>`.

const PACKS = 'packs';

async function entryOf(file: string): Promise<FileEntry | undefined> {
  const entry = await scanEntry(dirname(file), basename(file), lstatSync(file), { readAll: true });
  return entry.type === 'file' ? entry : undefined;
}

function tryToLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

/** Links the cached pack to `file`. One that is damaged is dropped, so that no further run gets it. */
async function takeCached(cache: string, key: string, file: string): Promise<FileEntry | undefined> {
  const name = readdirSync(cache).find((one) => one.startsWith(`${key}.`));
  const unchecked = `${file}.unchecked`;
  if (!name || !tryToLink(join(cache, name), unchecked)) return undefined;
  const entry = await entryOf(unchecked);
  if (name === `${key}.${entry?.digest}`) {
    renameSync(unchecked, file);
    return entry;
  }
  for (const path of [unchecked, join(cache, name)]) rmSync(path, { force: true });
  return undefined;
}

/** The cache's own links to the packs. */
export function cachedPacks(cacheFolder: string): string[] {
  const cache = join(cacheFolder, PACKS);
  return existsSync(cache) ? readdirSync(cache).map((name) => join(cache, name)) : [];
}

export function dropUnusedPacks(cacheFolder: string): void {
  for (const path of cachedPacks(cacheFolder)) {
    if (lstatSync(path, { throwIfNoEntry: false })?.nlink === 1) rmSync(path, { force: true });
  }
}

/** Makes `file` a pack of these contents, which takes no further space if another run has the same. Returns it as it was read. */
export async function sharePack(
  entries: FileEntry[],
  file: string,
  cacheFolder: string,
): Promise<FileEntry | undefined> {
  const cache = join(cacheFolder, PACKS);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  const key = sha256(entries.map(({ digest }) => digest).join());
  const cached = await takeCached(cache, key, file);
  if (cached) return cached;
  await new Pack(file).add(entries);
  chmodSync(file, 0o444);
  dropUnusedPacks(cacheFolder);
  const made = await entryOf(file);
  // Another run may have been quicker. On a file system without hard links, each run keeps a pack of its own.
  if (tryToLink(file, join(cache, `${key}.${made?.digest}`))) return made;
  return (await takeCached(cache, key, file)) ?? made;
}
