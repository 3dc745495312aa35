import { writeFileSync } from 'node:fs';
import type { SnapshotName, Snapshots } from '../../evidence/snapshots/snapshots.js';
import { FILES } from '../../evidence/store/folder.js';
import { readContent } from '../../tree/content.js';
import { EMPTY_TREE, type Entry, type Tree } from '../../tree/tree.js';
import type { TestTrees } from '../../verify/verifier.js';
import type { RunContext } from '../open.js';

/** A run's fixture, no longer relying on the folder that it was read from. */
export interface Staged {
  /** For the tests. */
  trees: TestTrees;
  /** The starting workspace as it is stored, without credentials. */
  original: Tree;
}

/** Stores a tree without its credentials. The few files that hold one stay in memory, for `raw`. */
async function storeTree(run: RunContext, name: SnapshotName, tree: Tree): Promise<{ raw: Tree; stored: Tree }> {
  const { tree: scrubbed, found } = await run.scrubber.scrub(tree);
  const stored = await run.snapshots.save(name, scrubbed);
  if (found.length === 0) return { raw: stored, stored };
  const detach = (path: string, entry: Entry): Entry => {
    if (scrubbed.get(path) === entry) return stored.get(path) ?? entry;
    return entry.type === 'file' ? { ...entry, content: readContent(entry) } : entry;
  };
  return { raw: new Map(Array.from(tree, ([path, entry]) => [path, detach(path, entry)])), stored };
}

/** Stores what `resume` and `verify` need. The snapshot of round 0 comes last, and says that all else is there. */
export async function storeInputs(run: RunContext, trees: TestTrees): Promise<Staged> {
  const { folder, launcher, subjectConfig, recordingToReplay } = run;
  if (subjectConfig) {
    writeFileSync(folder.path(FILES.subjectConfig), launcher.settings.masker.stream().end(subjectConfig));
  }
  if (recordingToReplay) writeFileSync(folder.path(FILES.replayed), recordingToReplay());
  const hidden = trees.hidden.size > 0 ? (await storeTree(run, 'hidden', trees.hidden)).raw : EMPTY_TREE;
  const solution = trees.solution && (await storeTree(run, 'solution', trees.solution)).raw;
  const { raw, stored } = await storeTree(run, 'round-0', trees.original);
  return { trees: { original: raw, hidden, solution }, original: stored };
}

export function loadInputs(snapshots: Snapshots): Staged {
  const load = (name: SnapshotName): Tree | undefined => (snapshots.has(name) ? snapshots.load(name) : undefined);
  const original = snapshots.load('round-0');
  return { trees: { original, hidden: load('hidden') ?? EMPTY_TREE, solution: load('solution') }, original };
}
