import { createReadStream, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { UNFINISHED, writeAtomic, writeJson } from '../../core/disk/files.js';
import { isPlainPath, isWithin } from '../../core/disk/names.js';
import { errnoOf } from '../../core/errors.js';
import type { Snapshots } from '../../evidence/snapshots/snapshots.js';
import type { RunFolder } from '../../evidence/store/folder.js';
import { FORMAT } from '../../record/common.js';
import type { SystemChanges } from '../../record/run/environment.js';
import { readWhole } from '../../sandbox/races.js';
import { HOME, STATE, type System, type SystemPatch } from '../../sandbox/types.js';
import { LOOSE_OBJECT, PACK_FILE } from '../../secrets/git-objects.js';
import { Masker } from '../../secrets/masker.js';
import { type Finding, Scrubber } from '../../secrets/scrubber.js';
import { spoolTar } from '../../tree/tar/spool.js';
import { MOUNT } from '../subject/paths.js';
import { copyScrubbed } from './archive.js';
import { summarizeChanges } from './summary.js';
import { joinWorkdir, splitOffWorkdir } from './workdir-part.js';

// What the subject changed outside its folders, as one archive for each round. It is never unpacked on the host.

const FOLDER = 'system';
/** Gives root's login shells a fixture's fake programs. Its name sorts after the image's own. */
export const ROOT_PROFILE = '/etc/profile.d/zz-dogfood.sh';
/** Ours or the engine's, and so no part of what the subject changed. */
export const NOT_KEPT = [
  ROOT_PROFILE,
  MOUNT,
  HOME,
  STATE,
  '/config',
  '/dev',
  '/sbin/docker-init',
  '/usr/sbin/docker-init',
  '/run/podman-init',
];

const deletionsSchema = z.object({
  format: z.literal(FORMAT),
  deleted: z.array(z.string().refine((path) => path.startsWith('/') && isPlainPath(path.slice(1)))),
  hosts: z.array(z.string()).optional(),
});

interface StoredRun {
  folder: RunFolder;
  snapshots: Snapshots;
}

function fileOf(round: number, extension: 'tar' | 'json' | 'workdir.gz'): string {
  return `${FOLDER}/round-${round}.${extension}`;
}

/** Each round's changes include the earlier ones, so the latest up to this round are all that is needed. */
export function findChanges(run: StoredRun, round: number): SystemPatch | undefined {
  const { folder, snapshots } = run;
  if (round < 1) return undefined;
  if (!folder.has(fileOf(round, 'json'))) return findChanges(run, round - 1);
  const [tar, part] = [fileOf(round, 'tar'), fileOf(round, 'workdir.gz')];
  return {
    read: () => ({
      ...folder.readJson(fileOf(round, 'json'), deletionsSchema),
      archive: folder.has(part)
        ? joinWorkdir(folder.path(tar), folder.read(part), snapshots.contents)
        : folder.chunks(tar),
    }),
  };
}

/** `raw` may hold several archives, of which a reader would see only the first, so they are joined before the search. */
async function findCredentials(raw: string, masker: Masker, scratch: string): Promise<Finding[]> {
  const joined = join(scratch, 'joined.tar');
  await copyScrubbed(raw, joined, new Masker());
  return new Scrubber(masker, () => scratch).find(await spoolTar(createReadStream(joined), join(scratch, 'contents')));
}

export interface SaveOptions extends StoredRun {
  round: number;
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
  system: System,
  { folder, snapshots, round, workdir, temporary, masker, scratch }: SaveOptions,
): Promise<SavedChanges> {
  const left_running = await system.running();
  const hosts = await system.addedHosts();
  const all = await system.changedPaths();
  const left = [...NOT_KEPT, ...temporary];
  const isKept = (path: string): boolean => !left.some((one) => isWithin(one, path));
  const [changed, deleted] = [all.changed.filter(isKept).sort(), all.deleted.filter(isKept)];

  const raw = join(scratch, 'changes.tar');
  await system.pack(changed, raw);
  const found = masker.isEmpty ? [] : await findCredentials(raw, masker, mkdtempSync(join(scratch, 'search-')));
  // A git object is compressed, so a key in it cannot be overwritten where it lies.
  const dropped = new Set(
    found.filter(({ path }) => LOOSE_OBJECT.test(path) || PACK_FILE.test(path)).map(({ path }) => `/${path}`),
  );
  if (dropped.size > 0)
    await system.pack(
      changed.filter((path) => !dropped.has(path)),
      raw,
    );
  mkdirSync(folder.path(FOLDER), { recursive: true });
  const draft = folder.path(fileOf(round, 'tar') + UNFINISHED);
  const scrubbed = join(scratch, 'scrubbed.tar');
  await copyScrubbed(raw, scrubbed, masker);
  const part = await splitOffWorkdir(scrubbed, draft, workdir, snapshots.contents);
  // A round that is played again has the files of its first try. Without this one, neither of the others is read.
  rmSync(folder.path(fileOf(round, 'json')), { force: true });
  writeAtomic(folder.path(fileOf(round, 'workdir.gz')), part);
  renameSync(draft, folder.path(fileOf(round, 'tar')));
  writeJson(folder.path(fileOf(round, 'json')), {
    format: FORMAT,
    ...masker.json({ deleted, ...(hosts.length > 0 && { hosts }) }),
  });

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
export function saveChanges(system: System, options: SaveOptions): Promise<SavedChanges> {
  const attempt = (): Promise<SavedChanges> => system.withBlame(readWhole(() => save(system, options)));
  return attempt().catch((error) => {
    if (errnoOf(error) !== 'container_broken') throw error;
    // What the subject left running may have used up the processes or the memory. That has been stopped by now.
    return attempt();
  });
}
