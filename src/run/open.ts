import type { Launcher } from '../context/launcher.js';
import type { Hooks } from '../context/options.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { archive } from '../evidence/store/history.js';
import { holderOf, inUse, lock } from '../evidence/store/lock.js';
import { createRunFolder } from '../evidence/store/runs.js';
import { Scrubber } from '../secrets/scrubber.js';
import { removeTree } from '../tree/remove.js';
import type { PlannedRun, ResumePoint } from './plan/plan.js';
import { Recorder } from './recorder.js';

/** What every step of a run is given. The recorder is the only part of it that changes. */
export interface RunContext extends Readonly<Omit<PlannedRun, 'firstRecord'>> {
  readonly launcher: Launcher;
  readonly hooks: Hooks;
  readonly folder: RunFolder;
  readonly snapshots: Snapshots;
  readonly scrubber: Scrubber;
  readonly recorder: Recorder;
}

/** Takes a run's folder over from its last launcher, and moves the old record and seal into history/. */
async function reopenFolder(
  { backend }: Launcher,
  { folder, record }: ResumePoint,
  imageId: string,
): Promise<RunFolder> {
  const holder = holderOf(folder.dir);
  if (holder?.state === 'dead') {
    // Its container may still be writing to the workspace.
    await backend.removeResources((await backend.listResources()).filter(({ owner }) => owner === holder.owner));
  }
  if (JSON.stringify(folder.record()) !== JSON.stringify(record)) throw inUse(folder.dir);
  lock(folder.dir);
  archive(folder);
  // Another image may have other test runners, so what it requires is found out anew.
  if (imageId !== record.provenance.image_id) await removeTree(folder.path(FILES.baseline));
  return folder;
}

/** Makes or reopens the run's folder, locks it, and writes the first record. */
export async function openRun(launcher: Launcher, planned: PlannedRun, hooks: Hooks): Promise<RunContext> {
  const { store, masker } = launcher.settings;
  const { firstRecord, ...run } = planned;
  hooks.signal?.throwIfAborted();
  const folder =
    run.start.kind === 'new'
      ? createRunFolder(store, firstRecord.id)
      : await reopenFolder(launcher, run.start, run.images.subject.id);
  return {
    ...run,
    launcher,
    hooks,
    folder,
    recorder: new Recorder(folder, firstRecord, masker, hooks),
    snapshots: new Snapshots(folder),
    scrubber: new Scrubber(masker, launcher.session.scratch.newFolder),
  };
}
