import { lstatSync } from 'node:fs';
import { messageOf } from '../../core/errors.js';
import { MIB } from '../../core/text/units.js';
import { FILES, RunFolder } from '../../evidence/store/folder.js';
import type { RunRecord } from '../../record/run/run.js';
import type { TrialResult } from '../../record/suite/trial.js';

const LARGEST_PARSED = 64 * MIB;

export function sizeOf(folder: RunFolder, name: string): number {
  const stats = lstatSync(folder.path(name), { throwIfNoEntry: false });
  return stats?.isFile() ? stats.size : 0;
}

/** Call it before a file is read whole. */
export function refuseIfHuge(folder: RunFolder, name: string): void {
  if (sizeOf(folder, name) > LARGEST_PARSED) throw new Error(`its ${name} is too large`);
}

/** Reads from a trial's folder, or says why it cannot: one that is gone or damaged does not stop a report of many. */
export function readTrial<T extends object>(
  { id, dir }: Pick<TrialResult, 'id' | 'dir'>,
  read: (folder: RunFolder, record: RunRecord) => T,
): T | string {
  const without = (why: string): string => `There are no details of this run: ${why.replaceAll(dir, id)}.`;
  try {
    const stats = lstatSync(dir, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return without(stats ? 'its folder is a link or a file' : 'its folder is gone');
    const folder = new RunFolder(dir);
    refuseIfHuge(folder, FILES.record);
    const record = folder.record();
    return record.id === id ? read(folder, record) : without('it holds another run');
  } catch (error) {
    return without(messageOf(error));
  }
}
