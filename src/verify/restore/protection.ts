import { differingPaths, type Entry, identityOf, isGitPath, type Tree } from '../../tree/tree.js';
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

/** The protected paths that the subject changed. Without `protect`, those are the fixture's own test files. */
export function tamperedPaths(original: Tree, result: Tree, protect: string[] | undefined): string[] {
  const edited = unreleased(editedPaths(original, result), protect);
  const onlyReleases = protect?.length && protect.every((glob) => glob.startsWith('!'));
  if (protect && !onlyReleases) return underGlobs(edited, protect).sort();
  return edited.filter((path) => gitIdentityOf(original.get(path)) && isTestFile(path)).sort();
}

/** The globs that match nothing in a fixture, which is most often a typing mistake. */
export function idleGlobs(fixture: Tree, protect: string[] = []): string[] {
  const paths = [...fixture.keys()];
  return protect.filter((glob) => matching(paths, [glob.replace(/^!/, '')]).length === 0);
}
