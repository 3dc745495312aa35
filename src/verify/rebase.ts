import { differingPaths, filterTree, isGitPath, overlay, type Tree } from '../tree/tree.js';
import { onlyAddsLines } from './restore/edited-tests.js';
import { isTestFile } from './restore/paths.js';

/** The workspace that a subject would have left, had it made the same changes to a corrected fixture. */
export function rebase(work: Tree, { from, onto }: { from: Tree; onto: Tree }): Tree {
  const changed = new Set(differingPaths(from, work));
  // What it appended to a test is set aside anyway, and must not look like undoing the correction.
  const isAppended = (path: string): boolean => isTestFile(path) && onlyAddsLines(from.get(path), work.get(path));
  const corrected = new Set(differingPaths(from, onto).filter((path) => !changed.has(path) || isAppended(path)));
  const isFolder = (tree: Tree, path: string): boolean => tree.get(path)?.type === 'dir';
  const kept = filterTree(work, (path) => !corrected.has(path) || isFolder(work, path));
  const added = filterTree(onto, (path) => corrected.has(path) || (isFolder(onto, path) && isFolder(kept, path)));
  return overlay(kept, added);
}

/** A fixture's files with the repository that the run began with, unless they have their own. */
export function withRepositoryOf(started: Tree, files: Tree): Tree {
  return files.has('.git') ? files : overlay(files, filterTree(started, isGitPath));
}
