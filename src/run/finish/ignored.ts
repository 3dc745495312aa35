import type { Changes } from '../../record/run/run.js';
import { gitIgnores } from '../../tree/git/ignore.js';
import type { Tree } from '../../tree/tree.js';
import { isCache } from '../../verify/restore/paths.js';

/**
 * The changed files that are not the subject's work: caches, and what the fixture's .gitignore files ignore.
 * The subject's own .gitignore has no say, and a protected file that it changed is always shown.
 */
export function ignoredChanges(fixture: Tree, changes: Changes, tampered: readonly string[]): string[] {
  const [ignores, shown] = [gitIgnores(fixture), new Set(tampered)];
  const paths = [...changes.added, ...changes.modified, ...changes.deleted];
  return paths.filter((path) => (isCache(path) || ignores(path)) && !shown.has(path)).sort();
}
