// An engine cannot say which files a layer holds. But images that share a layer share its very files, so a file with
// the same inode and change time in two images is the same. On an overlay, that holds for a folder with all below it,
// since a layer has its own copy of each folder above a file that it changes.

import { ignore } from '../../core/async/scope.js';
import { nameFromBytes } from '../../core/disk/names.js';
import { MIB } from '../../core/text/units.js';
import type { ImageInfo } from '../../engine/images.js';
import { probe } from '../../sandbox/probe.js';
import type { Session } from '../../sandbox/types.js';
import { type FileEntry, parentOf } from '../../tree/tree.js';

const LIMITS = { pids: 64, memory: 256 * MIB, timeout_ms: 60_000, max_output: 256 * MIB };
const LINE = /^(\d+) (\d+) (-?\d+) (\d+) ([\da-f]+) \/(.*)$/s;
/** `sha256sum` begins with a backslash where it has escaped a name. Such a file is simply read. */
const DIGEST_LINE = /^(\\?)([\da-f]{64}) {2}\/(.*)$/s;
/** In blocks of 512 bytes. Unchanged files are hashed too, which for large ones would cost more than it saves. */
const LARGEST_HASHED = 2048;
const END = 'end of the files';
const TYPES: Record<number, Surveyed['type']> = { 4: 'dir', 8: 'file', 10: 'link' };
const OPEN_TO_ALL = 0o555;

export interface Surveyed {
  type: 'file' | 'dir' | 'link' | 'special';
  size: number;
  /** Equal in two images only if they share it. Undefined where the container has changed or covered it. */
  stamp: string | undefined;
  /** For a small file. See `versionOf`. */
  version?: string | undefined;
  /** Whether it is a folder, and the survey has all that lies directly in it. */
  isListed: boolean;
}

/** By path, each folder before what it holds. */
export type Survey = ReadonlyMap<string, Surveyed>;

/** Equal in two files that have the same content, mode and time, whether or not they share a layer. */
export function versionOf({ digest, mode, mtime }: Pick<FileEntry, 'digest' | 'mode' | 'mtime'>): string {
  return `${digest.slice(0, 24)} ${mode} ${mtime}`;
}

export function inodeOf(stamp: string): string {
  return stamp.replace(/ .*/, '');
}

/** GNU's programs and busybox's both take this. A folder that may not be read makes `find` fail, and is no fault. */
export function surveyScript(unopened: ReadonlySet<string>): string {
  const stat = `-exec stat -c '%i %Z %Y %s %f %n' {} +`;
  const hash = `-type f -size -${LARGEST_HASHED} -exec sha256sum {} +`;
  const prune = [...unopened].map((inode) => `-inum ${inode}`).join(' -o ');
  // With no other build to compare with, every file is read anyway.
  const compare = prune && `\\( ${hash} -o -type d \\( ${prune} \\) -prune \\)`;
  return `cat /proc/self/mounts && echo && find / -xdev ${stat} ${compare} 2>/dev/null
[ $? -le 1 ] && echo ${END}`;
}

function unescaped(path: string): string {
  return path.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
}

/** Undefined if the root is no overlay, or if a line is not as expected, as for a name with a line break. */
export function parseSurvey(output: string, unopened: ReadonlySet<string>): Survey | undefined {
  const lines = output.split('\n');
  const mounts = lines.splice(0, lines.indexOf('') + 1).map((line) => line.split(' '));
  if (lines.splice(-2)[0] !== END || !mounts.some(([, at, type]) => at === '/' && type === 'overlay')) return undefined;
  const covered = new Set(mounts.flatMap(([, at = '/']) => unescaped(at.slice(1)) || []));
  const unsteady = new Set<string>();
  for (let path of covered) for (; path !== ''; path = parentOf(path)) unsteady.add(path);

  const survey = new Map<string, Surveyed>();
  const digests = new Map<string | undefined, string | undefined>();
  const statLines = lines.filter((line) => {
    const [found, isEscaped, digest, path] = DIGEST_LINE.exec(line) ?? [];
    if (found && !isEscaped) digests.set(path, digest);
    return !found;
  });
  for (const line of statLines) {
    const [, inode = '', changed, mtime, size, hex = '', path] = LINE.exec(line) ?? [];
    if (path === undefined) return undefined;
    const mode = Number.parseInt(hex, 16);
    const type = TYPES[mode >> 12] ?? 'special';
    const isListed =
      type === 'dir' && (mode & OPEN_TO_ALL) === OPEN_TO_ALL && !unopened.has(inode) && !covered.has(path);
    const stamp = unsteady.has(path) ? undefined : `${inode} ${changed} ${size}`;
    const digest = stamp && digests.get(path);
    const version = digest && versionOf({ digest, mode: mode & 0o7777, mtime: Number(mtime) });
    if (path === '' || survey.get(parentOf(path))?.isListed)
      survey.set(path, { type, size: Number(size), stamp, version, isListed });
  }
  const isRootListed = survey.get('')?.isListed;
  survey.delete('');
  return isRootListed ? survey : undefined;
}

/**
 * Lists an image's files with its own `find` and `stat`, in a hardened container. The folders with the inodes in
 * `unopened` are named, and not entered. Undefined if that cannot be done.
 */
export async function surveyImage(
  session: Session,
  image: ImageInfo,
  unopened: ReadonlySet<string>,
  signal?: AbortSignal,
): Promise<Survey | undefined> {
  const probed = await probe(
    session,
    surveyScript(unopened),
    { image, limits: LIMITS, most: LIMITS.max_output },
    signal,
  ).catch(ignore);
  signal?.throwIfAborted();
  return probed?.exitCode === 0 ? parseSurvey(nameFromBytes(probed.stdout), unopened) : undefined;
}
