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

/** The tree as the tests need it. The few files that hold a credential stay in memory, and the rest is read from the store. */
function withCredentials(tree: Tree, scrubbed: Tree, stored: Tree): Tree {
  if (scrubbed === tree) return stored;
  const detach = (path: string, entry: Entry): Entry => {
    if (scrubbed.get(path) === entry) return stored.get(path) ?? entry;
    return entry.type === 'file' ? { ...entry, content: readContent(entry) } : entry;
  };
  return new Map(Array.from(tree, ([path, entry]) => [path, detach(path, entry)]));
}

/** Stores what `resume` and `verify` need. The snapshot of round 0 comes last, and says that all else is there. */
export async function storeInputs(run: RunContext, trees: TestTrees): Promise<Staged> {
  const { folder, launcher, scrubber, snapshots, subjectConfig, recordingToReplay } = run;
  if (subjectConfig) {
    writeFileSync(folder.path(FILES.subjectConfig), launcher.settings.masker.stream().end(subjectConfig));
  }
  if (recordingToReplay) writeFileSync(folder.path(FILES.replayed), recordingToReplay());
  const scrub = async (tree = EMPTY_TREE): Promise<Tree> => (await scrubber.scrub(tree)).tree;
  const scrubbed = {
    original: await scrub(trees.original),
    hidden: await scrub(trees.hidden),
    solution: await scrub(trees.solution),
  };
  await snapshots.share(Object.values(scrubbed), launcher.settings.store.cache);
  const store = async (name: 'hidden' | 'solution', tree: Tree): Promise<Tree> =>
    withCredentials(tree, scrubbed[name], await snapshots.save(name, scrubbed[name]));
  const hidden = trees.hidden.size > 0 ? await store('hidden', trees.hidden) : EMPTY_TREE;
  const solution = trees.solution && (await store('solution', trees.solution));
  const original = await snapshots.save('round-0', scrubbed.original);
  return {
    trees: { original: withCredentials(trees.original, scrubbed.original, original), hidden, solution },
    original,
  };
}

export function loadInputs(snapshots: Snapshots): Staged {
  const load = (name: SnapshotName): Tree | undefined => (snapshots.has(name) ? snapshots.load(name) : undefined);
  const original = snapshots.load('round-0');
  return { trees: { original, hidden: load('hidden') ?? EMPTY_TREE, solution: load('solution') }, original };
}
