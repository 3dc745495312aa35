import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../core/digest.js';
import { ignore, inBackground } from '../core/scope.js';
import type { Session } from '../sandbox/docker/session.js';
import { restock, salvage, takeStock } from '../tree/reuse.js';
import { EMPTY_TREE, filterTree, sameEntry, type Tree } from '../tree/tree.js';
import { lstatIfThere } from '../tree/walk.js';
import { makeFolder } from '../tree/write.js';

/** With fewer entries, a new copy is as quick. */
const WORTH_KEEPING = 500;

/** Where the untouched files of a large fixture wait between two runs of its tests. */
export interface Spare {
  place: string;
  /** The files that may wait there. They must hold no credential. */
  tree: Tree;
}

/** The folder that one run of the tests works in. */
export interface ScratchCopy {
  folder: string;
  fill(tree: Tree, signal: AbortSignal | undefined): Promise<void>;
  /** Gives up the folder. If tests ran in it to their end, say when they began, by the file system's clock. */
  release(beganMs?: number): Promise<void>;
}

export function spareFor(cacheFolder: string, fixtureName: string, tree: Tree): Spare | undefined {
  if (tree.size < WORTH_KEEPING) return undefined;
  return { place: join(cacheFolder, 'spare', sha256(fixtureName).slice(0, 16)), tree };
}

/** A rename gives the spare to one run alone, however many want it. */
function claim({ place }: Spare, folder: string): void {
  try {
    if (lstatIfThere(place)?.isDirectory()) renameSync(place, folder);
  } catch {
    // The copy is made anew.
  }
}

async function leave(session: Session, spare: Spare, from: string, beganMs: number): Promise<void> {
  const kept = session.scratch();
  try {
    await salvage(from, kept, spare.tree, beganMs, { owner: session.owner });
    mkdirSync(dirname(spare.place), { recursive: true });
    renameSync(kept, spare.place);
  } catch {
    // Another run has left a spare, or the tests have locked a folder.
    session.dispose(kept);
  }
}

/** Starts from the spare if there is one, and checks it while the subject works: nothing in it is taken on trust. */
export function scratchCopy(session: Session, spare: Spare | undefined): ScratchCopy {
  const { owner } = session;
  const folder = session.scratch();
  if (spare) claim(spare, folder);
  makeFolder(folder, owner);
  const released = new AbortController();
  const stock = inBackground(takeStock(folder, spare?.tree ?? EMPTY_TREE, { owner, signal: released.signal }));
  let filled = EMPTY_TREE;
  return {
    folder,
    async fill(tree, signal) {
      filled = tree;
      await restock(folder, await stock, tree, { owner, signal });
    },
    async release(beganMs) {
      released.abort();
      await stock.catch(ignore);
      if (spare && beganMs !== undefined) {
        const tree = filterTree(spare.tree, (path, entry) => sameEntry(entry, filled.get(path)));
        await leave(session, { ...spare, tree }, folder, beganMs);
      }
      session.dispose(folder);
    },
  };
}
