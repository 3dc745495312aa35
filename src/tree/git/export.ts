import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ignore } from '../../core/async/scope.js';
import { usageError } from '../../core/errors.js';
import { git, tryGit } from '../../core/host/git.js';

/** The user's settings that would leave files out, write to their repository, or start their hooks. */
const PLAIN = ['sparseCheckout=false', 'splitIndex=false', 'fsmonitor=false', 'hooksPath=/dev/null'].flatMap(
  (setting) => ['-c', `core.${setting}`],
);

export interface Repository {
  gitDir: string;
  /** The user's checkout, which is only ever looked at. */
  top: string;
}

export interface Commit extends Repository {
  id: string;
  /** Where the source lies in the repository. */
  prefix: string;
}

async function answer(args: string[], cwd: string): Promise<string | undefined> {
  const { ok, stdout } = await tryGit(args, { cwd });
  return ok ? stdout.replace(/\n$/, '') : undefined;
}

export async function findCommit(source: string, ref: string): Promise<Commit> {
  const [gitDir, top, prefix = '', id] = await Promise.all([
    answer(['rev-parse', '--absolute-git-dir'], source),
    answer(['rev-parse', '--show-toplevel'], source),
    answer(['rev-parse', '--show-prefix'], source),
    answer(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`], source),
  ]);
  if (!gitDir || !top) {
    throw usageError('bad_ref', `git:${ref} needs a git repository, and ${source} is in none`, 'Compare two suites.');
  }
  if (id && /^[\da-f]+$/.test(id)) return { gitDir, top, prefix, id };
  const hint = 'Name a branch, a tag or a commit. A shallow clone may have to fetch it first.';
  throw usageError('bad_ref', `git:${ref} names no commit in ${top}`, hint);
}

/** Undefined for a submodule that the user has not initialised, which stays as empty as it is in their checkout. */
async function submoduleAt(parent: Repository, path: string, id: string): Promise<Repository | undefined> {
  const top = join(parent.top, path);
  if (existsSync(top) && readdirSync(top).length === 0) return undefined;
  for (const place of [join(top, '.git'), join(parent.gitDir, 'modules', path)]) {
    const gitDir = await answer(['rev-parse', '--resolve-git-dir', place], '/');
    const there = gitDir && (await answer(['--git-dir', gitDir, '--work-tree', '/', 'cat-file', '-t', id], '/'));
    if (gitDir && there) return { gitDir: resolve(gitDir), top };
  }
  const hint = 'Fetch it: `git submodule update --init`, then `git fetch` in the submodule.';
  throw usageError('bad_ref', `the submodule ${top} lacks the commit ${id}`, hint);
}

/**
 * Writes a commit's files as a checkout would, through an index of our own. `git archive` would leave out submodules
 * and obey export-ignore, and `git worktree` would write to the user's repository.
 */
export async function checkOut(
  repository: Repository,
  id: string,
  folder: string,
  options: CheckoutOptions,
): Promise<void> {
  const { index, signal, envFor, onMissing } = options;
  mkdirSync(folder, { recursive: true });
  rmSync(index, { force: true });
  const own = envFor?.(repository) ?? { ...process.env, GIT_DIR: repository.gitDir };
  const env = { ...own, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index };
  const run = (...args: string[]): Promise<string> => git([...PLAIN, ...args], { cwd: folder, env, signal });
  await run('read-tree', '--no-recurse-submodules', id);
  await run('checkout-index', '--all');
  const entries = (await run('ls-files', '--stage', '-z')).split('\0');
  for (const [, commit = '', path = ''] of entries.map((entry) => /^160000 (\w+) \d\t(.*)$/s.exec(entry) ?? [])) {
    if (!commit) continue;
    const found = submoduleAt(repository, path, commit);
    const submodule = await (onMissing ? found.catch(ignore) : found);
    if (submodule) await checkOut(submodule, commit, join(folder, path), options);
    else onMissing?.(join(folder, path));
  }
}

interface CheckoutOptions {
  index: string;
  signal: AbortSignal | undefined;
  /** The environment in which git reads a repository. Default: the user's, with their settings. */
  envFor?: (repository: Repository) => Record<string, string>;
  /** Gets the folder of each submodule that stays empty. With it, one that lacks its commit is no error. */
  onMissing?: (folder: string) => void;
}

/** Exports the whole repository, since a build context may lie above the source. Returns the source's folder. */
export async function exportTree(commit: Commit, scratch: string, signal?: AbortSignal): Promise<string> {
  await checkOut(commit, commit.id, join(scratch, 'tree'), { index: join(scratch, 'index'), signal });
  const source = resolve(scratch, 'tree', commit.prefix);
  if (existsSync(source)) return source;
  throw usageError('bad_ref', `the commit ${commit.id} has no folder ${commit.prefix}`, 'Name a later commit.');
}
