import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findUp } from '../../core/disk/files.js';
import { isWithin } from '../../core/disk/names.js';
import { tryGit } from '../../core/host/git.js';
import type { Note } from '../../record/common.js';
import type { SourceKind } from '../../record/run/provenance.js';
import type { ImageRequest } from '../request.js';

export interface Revision {
  /** A commit, with -dirty added, or `unknown`. */
  name: string;
  commit: string | undefined;
  dirty: boolean;
  kind: SourceKind;
  warnings: Note[];
}

/** Changes nothing in the repository, not even the index, and overrules the settings that hide changes. */
const STATUS = [
  ...['--no-optional-locks', '-c', 'core.fsmonitor=false', '-c', 'status.relativePaths=true', 'status'],
  ...['--porcelain=v2', '--branch', '--no-ahead-behind', '--no-renames'],
  ...['--untracked-files=normal', '--ignored=matching', '--ignore-submodules=none'],
];

function unknown(kind: SourceKind, dirty = false, warnings: Note[] = []): Revision {
  return { name: 'unknown', commit: undefined, dirty, kind, warnings };
}

function kindOf(top: string, root: string): SourceKind {
  if (top !== root) return 'subfolder';
  const git = join(top, '.git');
  // The .git of a submodule is a file too.
  return statSync(git).isFile() && /\/worktrees\/[^/]+$/.test(readFileSync(git, 'utf8'))
    ? 'linked-worktree'
    : 'repository';
}

/** Asks git once. Only changes in the source's folder and in `alsoRead` make it dirty. */
export async function revisionOf(request: ImageRequest, alsoRead: string[]): Promise<Revision> {
  const { root, revision, exclude, signal } = request;
  if (revision) return { name: revision, commit: revision, dirty: false, kind: 'export', warnings: [] };
  const top = findUp(root, '.git');
  if (!top) return unknown('not-in-git');
  const specs = (magic: string, paths: string[]): string[] =>
    paths.filter((path) => isWithin(top, path)).map((path) => `:(${magic})${relative(root, path) || '.'}`);
  const left = exclude.filter((path) => !isWithin(path, root));
  const paths = [...specs('literal', [root, ...alsoRead]), ...specs('literal,exclude', left)];
  const { ok, stdout, stderr } = await tryGit([...STATUS, '--', ...paths], { cwd: root, signal });
  if (!ok) {
    const message = `git cannot read ${top}, so the revision is unknown: ${stderr.trim().split('\n')[0]}`;
    return unknown('not-in-git', false, [{ code: 'git_unreadable', message, hint: 'Run `git status` there.' }]);
  }
  // The repository ignores the whole folder, so its commit says nothing about it.
  if (/^! (\.\.?\/)+$/m.test(stdout)) return unknown('not-in-git');
  const dirty = /^[12u?] /m.test(stdout);
  const commit = /^# branch\.oid ([\da-f]+)$/m.exec(stdout)?.[1];
  if (!commit) return unknown('no-commit', dirty);
  return { name: dirty ? `${commit}-dirty` : commit, commit, dirty, kind: kindOf(top, root), warnings: [] };
}

/** A remote's address without its user, password or query. A local path says nothing to anyone else. */
export function publicAddress(remote: string): string | undefined {
  const [, host, path] = /^(?:[^/]*@)?([\w.-]+):(?!\/\/|:)([^@]*)$/.exec(remote) ?? [];
  const address = host ? `ssh://${host}/${path?.replace(/^\//, '')}` : remote.replace(/\/\/.*@/s, '//');
  if (!/^(https?|ssh|git):\/\//.test(address) || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  return `${url.protocol}//${url.host}${url.pathname}`;
}

export async function remoteOf(
  { root, exportedFrom, signal }: ImageRequest,
  { commit }: Revision,
): Promise<string | undefined> {
  if (!commit) return undefined;
  const { stdout } = await tryGit(['config', '--get', 'remote.origin.url'], { cwd: exportedFrom ?? root, signal });
  return publicAddress(stdout.trim());
}
