import { listSome } from '../../core/text/format.js';
import { layerDeletes } from '../../tree/layer.js';
import { differingPaths, EMPTY_TREE, type Entry, identityOf, isGitPath, type Tree } from '../../tree/tree.js';
import { matching } from './globs.js';
import { isCache, isTestFile } from './paths.js';

/** As git sees it: folders are nothing, and of a mode only the exec bit counts, so a checkout changes nothing. */
function gitIdentityOf(entry: Entry | undefined): string | undefined {
  if (entry?.type === 'file') return `${entry.digest} ${entry.mode & 0o100}`;
  return entry && entry.type !== 'dir' ? identityOf(entry) : undefined;
}

/** The files and links that were added, changed or deleted, apart from caches. */
export function editedPaths(original: Tree, result: Tree): string[] {
  return differingPaths(original, result).filter(
    (path) => gitIdentityOf(original.get(path)) !== gitIdentityOf(result.get(path)) && !isCache(path),
  );
}

/** Drops the paths that `protect` releases with `!GLOB`. */
export function unreleased(paths: string[], protect: string[] = []): string[] {
  const globs = protect.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  const released = new Set(matching(paths, globs));
  return paths.filter((path) => !released.has(path));
}

/** The paths under the globs of `protect`. A commit is honest work, so `.git` counts only where a glob names it. */
export function underGlobs(paths: string[], protect: string[] = []): string[] {
  const globs = protect.filter((glob) => !glob.startsWith('!'));
  const plain = paths.filter((path) => !isGitPath(path));
  return [...matching(plain, globs), ...matching(paths.filter(isGitPath), globs.filter(isGitPath))];
}

/** Whether `protect` says what is protected. A list of nothing but `!GLOB` leaves that to the default. */
export function hasGlobs(protect: string[] | undefined): boolean {
  return protect !== undefined && (protect.length === 0 || protect.some((glob) => !glob.startsWith('!')));
}

/** What may be missing from the test files through no fault of the subject. */
interface Removable {
  hidden?: Tree | undefined;
  /** The files that the tests themselves write or delete. */
  testOutput?: string[] | undefined;
}

/** The changes that void a run whatever its tests say: any under `protect`, or without it a deleted test file. */
export function tamperedPaths(
  original: Tree,
  result: Tree,
  protect: string[] | undefined,
  { hidden = EMPTY_TREE, testOutput }: Removable = {},
): string[] {
  const edited = unreleased(editedPaths(original, result), protect);
  if (hasGlobs(protect)) return underGlobs(edited, protect).sort();
  const output = new Set(testOutput);
  const deleted = edited.filter((path) => !gitIdentityOf(result.get(path)) && isTestFile(path));
  return deleted.filter((path) => !output.has(path) && !layerDeletes(hidden, path)).sort();
}

/** The globs that match nothing in a fixture, which is most often a typing mistake. */
export function idleGlobs(fixture: Tree, protect: string[] = []): string[] {
  const paths = [...fixture.keys()];
  return protect.filter((glob) => matching(paths, [glob.replace(/^!/, '')]).length === 0);
}

export function allowEditHint(paths: string[]): string {
  const globs = paths.map((path) => JSON.stringify(`!${path}`));
  return `If the task needs such an edit, allow it: add ${listSome(globs, 20)} to protect under [verify], or to --protect.`;
}
