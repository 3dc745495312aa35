import { scanEntry } from '../scan.js';
import { differingPaths, type Entry, sameEntry, type Tree } from '../tree.js';
import { lstatIfThere } from '../walk.js';
import { isGitIndex, stagesTheSame } from './index-file.js';

const OBJECTS = /^\.git\/objects(\/|$)/;

function isRefreshOf(path: string, before: Entry | undefined, after: Entry | undefined): boolean {
  return isGitIndex(path, before) && isGitIndex(path, after) && stagesTheSame(before, after);
}

/**
 * Gets the changes to a folder's `.git` ready for `mergeTree`. Its branches, index and logs only make sense together, so if
 * somebody else has changed one of them, all are `withheld`. New objects harm nothing, and are always merged.
 */
export async function prepareGitMerge(
  root: string,
  changes: { base: Tree; wanted: Tree },
): Promise<{ base: Tree; wanted: Tree; withheld: string[] }> {
  const [base, wanted] = [new Map(changes.base), new Map(changes.wanted)];
  const keepAsItIs = (path: string): void => {
    const entry = base.get(path);
    if (entry) wanted.set(path, entry);
    else wanted.delete(path);
  };
  const state: string[] = [];
  let conflict = false;
  for (const path of differingPaths(base, wanted)) {
    if (!path.startsWith('.git/') || (OBJECTS.test(path) && !base.has(path))) continue;
    if (isRefreshOf(path, base.get(path), wanted.get(path))) {
      keepAsItIs(path);
      continue;
    }
    state.push(path);
    const stats = lstatIfThere(`${root}/${path}`);
    const found = stats && (await scanEntry(root, path, stats));
    // An editor runs `git status` all the time, which is no change.
    if (found && isRefreshOf(path, base.get(path), found)) base.set(path, found);
    const known = found?.type === 'dir' || [base, wanted].some((tree) => sameEntry(found, tree.get(path)));
    conflict ||= !known;
  }
  if (conflict) state.forEach(keepAsItIs);
  return { base, wanted, withheld: conflict ? state : [] };
}
