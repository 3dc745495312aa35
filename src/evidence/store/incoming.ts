import { mkdirSync } from 'node:fs';
import * as z from 'zod';
import { writeAtomic } from '../../core/disk/files.js';
import { trustError } from '../../core/errors.js';
import { FORMAT } from '../../record/common.js';
import { storedTreeSchema } from '../../record/run/tree.js';
import { gitIndexesIn } from '../../tree/git/index-file.js';
import { removeTree } from '../../tree/remove.js';
import { differingPaths, type FileEntry, parentOf, type Tree } from '../../tree/tree.js';
import { Pack } from '../snapshots/pack.js';
import { fromRow, toRow } from '../snapshots/rows.js';
import type { RunFolder } from './folder.js';
import { LIVE } from './lock.js';

// What a container changed in its copy of a folder, kept until the folder on the host has it too.
// It is not scrubbed, so it lies with the lock: outside the seal, and gone when the run ends.

const INCOMING = `${LIVE}/incoming`;
const { entries } = storedTreeSchema.shape;
const incomingSchema = z.object({ base: entries, wanted: entries });

/** The two trees hold only the paths that differ, and the folders above those. */
export interface Incoming {
  base: Tree;
  wanted: Tree;
}

export async function storeIncoming(folder: RunFolder, name: string, { base, wanted }: Incoming): Promise<void> {
  const paths = new Set<string>();
  for (const changed of differingPaths(base, wanted)) {
    for (let path = changed; path !== '' && !paths.has(path); path = parentOf(path)) paths.add(path);
  }
  if (paths.size === 0) return;
  const [before = [], after = []] = [base, wanted].map((tree) => [...tree].filter(([path]) => paths.has(path)));
  mkdirSync(folder.path(INCOMING), { recursive: true });
  const files = [
    ...after.flatMap(([, entry]) => (entry.type === 'file' ? entry : [])),
    ...gitIndexesIn(new Map(before)),
  ];
  await new Pack(folder.path(`${INCOMING}/contents`)).add(files);
  const stored = { base: before.map((row) => toRow(...row)), wanted: after.map((row) => toRow(...row)) };
  writeAtomic(folder.path(`${INCOMING}/${name}.json`), JSON.stringify({ format: FORMAT, ...stored }));
}

export function loadIncoming(folder: RunFolder, name: string): Incoming | undefined {
  if (!folder.has(`${INCOMING}/${name}.json`)) return undefined;
  const { base, wanted } = folder.readJson(`${INCOMING}/${name}.json`, incomingSchema);
  const pack = new Pack(folder.path(`${INCOMING}/contents`));
  const locate = (path: string, digest: string): FileEntry['content'] => {
    const place = pack.placeOf(digest);
    if (place) return place;
    const hint = `Delete ${folder.path(INCOMING)} to resume without that round's changes.`;
    throw trustError('bad_snapshot', `the content that the subject gave ${path} is missing`, hint);
  };
  return {
    // Of the old files, only git's indexes are ever read. The others are compared by their digests.
    base: new Map(
      base.map((row) => [row[0], fromRow(row, (_path, digest) => pack.placeOf(digest) ?? Buffer.alloc(0))]),
    ),
    wanted: new Map(wanted.map((row) => [row[0], fromRow(row, locate)])),
  };
}

export async function dropIncoming(folder: RunFolder, names: readonly string[]): Promise<void> {
  // The lists go first, so that none is ever left without its contents.
  for (const name of names) await removeTree(folder.path(`${INCOMING}/${name}.json`));
  await removeTree(folder.path(INCOMING));
}
