import { appendFileSync, createReadStream, mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { errnoOf } from '../../core/errors.js';
import { UNFINISHED, writeJson } from '../../core/files.js';
import { isPlainPath, isWithin, nameToBytes } from '../../core/names.js';
import type { RunFolder } from '../../evidence/store/folder.js';
import { FORMAT } from '../../record/common.js';
import type { SystemChanges } from '../../record/environment.js';
import { HOME, STATE } from '../../sandbox/types.js';
import { LOOSE_OBJECT, PACK_FILE } from '../../secrets/git-objects.js';
import { Masker } from '../../secrets/masker.js';
import { type Finding, Scrubber } from '../../secrets/scrubber.js';
import { spoolTar } from '../../tree/tar/spool.js';
import { MOUNT } from '../subject/paths.js';
import { copyScrubbed } from './archive.js';
import type { RootContainer } from './container.js';
import { summarizeChanges } from './summary.js';

// What root changed in a container, as one archive for each round. Only a container's own tar ever unpacks it.

const FOLDER = 'system';
/** Ours or the engine's, and so no part of what the subject changed. */
const NOT_KEPT = [
  MOUNT,
  HOME,
  STATE,
  '/config',
  '/dev',
  '/sbin/docker-init',
  '/usr/sbin/docker-init',
  '/run/podman-init',
];

/** GNU tar can keep ACLs, and read a list of names. busybox's can do neither. */
const CHOOSE_TAR = `if tar --xattrs --version >/dev/null 2>&1; then
  keep='--xattrs --xattrs-include=system.posix_acl_* --xattrs-include=user.*'; gnu=1
fi; set -f`;
/** The engine does not list what changes in a VOLUME, so those come whole. Exit codes 1 and 123: a service wrote meanwhile. */
const PACK = `${CHOOSE_TAR}
{ cat; [ $# = 0 ] || find "$@" -print0; } | if [ "$gnu" ]
then tar -cf - $keep --numeric-owner --no-recursion --ignore-failed-read --null -T -
else xargs -0 tar -cf - --no-recursion
fi; case $? in 0 | 1 | 123) ;; *) exit 1 ;; esac`;
/** Of named files, one may be a hard link to a file that is left out. */
const UNPACK = `${CHOOSE_TAR}
if [ $# = 0 ]; then tar -xpf - $keep --numeric-owner; else tar -xpf - --numeric-owner "$@" || true; fi`;
/** The first two processes are the init and the one that keeps the container alive. In a pod, our parent is ours too. */
const LIST_PROCESSES = `for at in /proc/[0-9]*; do
  [ "$at" = "/proc/$$" ] || [ "$at" = "/proc/$PPID" ] || { read -r name <"$at/comm" && echo "\${at#/proc/} $name"; } 2>/dev/null
done; true`;

const deletionsSchema = z.object({
  format: z.literal(FORMAT),
  deleted: z.array(z.string().refine((path) => path.startsWith('/') && isPlainPath(path.slice(1)))),
});

/** Where a round's changes are stored. */
export interface StoredChanges {
  folder: RunFolder;
  round: number;
  /** Stands for the changes to these files alone. */
  only?: string[];
}

function fileOf(round: number, extension: 'tar' | 'json'): string {
  return `${FOLDER}/round-${round}.${extension}`;
}

/** Each round's changes include the earlier ones, so the latest up to this round are all that is needed. */
export function findChanges(folder: RunFolder, round: number): StoredChanges | undefined {
  for (let at = round; at > 0; at--) if (folder.has(fileOf(at, 'json'))) return { folder, round: at };
  return undefined;
}

export async function restoreChanges(container: RootContainer, { folder, round, only }: StoredChanges): Promise<void> {
  const { deleted } = folder.readJson(fileOf(round, 'json'), deletionsSchema);
  const written = only?.filter((path) => !deleted.includes(path)).map((path) => `.${path}`);
  container.markTouched();
  if (!written) await container.remove(deleted);
  else if (written.length === 0) return;
  const input = folder.chunks(fileOf(round, 'tar'));
  await container.run({ purpose: 'restore what root changed', script: UNPACK, args: written ?? [], input });
}

async function leftRunning(container: RootContainer): Promise<string[]> {
  const listed: Buffer[] = [];
  await container.run({
    purpose: 'list processes',
    script: LIST_PROCESSES,
    onOutput: (chunk) => listed.push(chunk),
  });
  const lines = String(Buffer.concat(listed))
    .split('\n')
    .filter(Boolean)
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  return [...new Set(lines.slice(2).map((line) => line.replace(/^\d+ /, '')))];
}

function pack(container: RootContainer, paths: string[], file: string): Promise<void> {
  writeFileSync(file, '');
  return container.run({
    purpose: 'keep what root changed',
    script: PACK,
    args: container.spec.image.volumes.map((path) => `.${path}`),
    input: [nameToBytes(['/', ...paths].map((path) => `.${path}\0`).join(''))],
    onOutput: (chunk) => appendFileSync(file, chunk),
  });
}

/** Where the credentials are. The archives may lie end to end, so they are joined first, as they are. */
async function findCredentials(raw: string, masker: Masker, scratch: string): Promise<Finding[]> {
  const joined = join(scratch, 'joined.tar');
  await copyScrubbed(raw, joined, new Masker());
  return new Scrubber(masker, () => scratch).find(await spoolTar(createReadStream(joined), join(scratch, 'contents')));
}

export interface SaveOptions extends StoredChanges {
  workdir: string;
  temporary: string[];
  masker: Masker;
  /** An empty folder, for the archive as it comes. */
  scratch: string;
}

interface SavedChanges {
  summary: SystemChanges;
  credentials: Finding[];
}

async function save(
  container: RootContainer,
  { folder, round, workdir, temporary, masker, scratch }: SaveOptions,
): Promise<SavedChanges> {
  const left_running = await leftRunning(container);
  const all = await container.sandbox.changedPaths();
  const left = [...NOT_KEPT, ...temporary];
  const isKept = (path: string): boolean => !left.some((one) => isWithin(one, path));
  const [changed, deleted] = [all.changed.filter(isKept).sort(), all.deleted.filter(isKept)];

  const raw = join(scratch, 'changes.tar');
  await pack(container, changed, raw);
  const found = masker.isEmpty ? [] : await findCredentials(raw, masker, mkdtempSync(join(scratch, 'search-')));
  // A git object is compressed, so a key in it cannot be overwritten where it lies.
  const dropped = new Set(
    found.filter(({ path }) => LOOSE_OBJECT.test(path) || PACK_FILE.test(path)).map(({ path }) => `/${path}`),
  );
  if (dropped.size > 0)
    await pack(
      container,
      changed.filter((path) => !dropped.has(path)),
      raw,
    );
  mkdirSync(folder.path(FOLDER), { recursive: true });
  const draft = folder.path(fileOf(round, 'tar') + UNFINISHED);
  await copyScrubbed(raw, draft, masker);
  renameSync(draft, folder.path(fileOf(round, 'tar')));
  writeJson(folder.path(fileOf(round, 'json')), { format: FORMAT, deleted: masker.json(deleted) });

  const isAboveOurs = (path: string): boolean => left.some((one) => isWithin(path, one));
  return {
    summary: {
      ...summarizeChanges({ changed: changed.filter((path) => !isAboveOurs(path)), deleted }, workdir),
      left_running,
    },
    credentials: found.filter(({ path }) => !isWithin(workdir, `/${path}`)),
  };
}

/** Stores what differs from the image. The workdir's changes are among that, for their owners and ACLs. */
export function saveChanges(container: RootContainer, options: SaveOptions): Promise<SavedChanges> {
  const attempt = (): Promise<SavedChanges> => container.withBlame(save(container, options));
  return attempt().catch((error) => {
    if (errnoOf(error) !== 'container_broken') throw error;
    // What the subject left running may have used up the processes or the memory. That has been stopped by now.
    return attempt();
  });
}
