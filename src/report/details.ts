import { closeSync, lstatSync } from 'node:fs';
import { messageOf } from '../core/errors.js';
import { MIB } from '../core/units.js';
import { FILES, RunFolder } from '../evidence/store/folder.js';
import type { TrialResult } from '../record/trial.js';
import type { Turn } from '../record/usage.js';
import { openPlain, readChunks } from '../tree/content.js';
import type { Excerpt, RunDetails } from './model.js';

const LOGS = [FILES.stdout, FILES.stderr, FILES.testLog];
/** A larger record or journal is not read at all. */
const LARGEST_PARSED = 64 * MIB;

function sizeOf(folder: RunFolder, name: string): number {
  const stats = lstatSync(folder.path(name), { throwIfNoEntry: false });
  return stats?.isFile() ? stats.size : 0;
}

/** A line costs markup as well as its bytes, so a file of very short lines is cut sooner. */
function wholeLines(text: string, bytes: number, keep: 'start' | 'end'): string {
  const lines = text.split(/(?<=\n)/);
  const most = Math.max(1, Math.min(lines.length - 1, Math.floor(bytes / 32)));
  return (keep === 'start' ? lines.slice(0, most) : lines.slice(-most)).join('');
}

function excerpt(folder: RunFolder, name: string, bytes: number, keep: 'start' | 'end'): Excerpt | undefined {
  const size = sizeOf(folder, name);
  if (size === 0) return undefined;
  const length = Math.min(size, bytes);
  const fd = openPlain(folder.path(name));
  try {
    const read = Buffer.concat([...readChunks(fd, name, keep === 'start' ? 0 : size - length, length)]).toString();
    if (length === size && read.split('\n').length <= bytes / 32) return { name, text: read, omitted: 0 };
    const text = wholeLines(read, bytes, keep);
    return { name, text, omitted: Math.max(0, size - Buffer.byteLength(text)) };
  } finally {
    closeSync(fd);
  }
}

function turnsIn(folder: RunFolder): Turn[] {
  const turns: Turn[] = [];
  if (sizeOf(folder, FILES.events) > LARGEST_PARSED) return turns;
  for (const event of folder.events()) if (event.type === 'model.turn') turns.push(event);
  return turns;
}

function detailsIn(folder: RunFolder, id: string, bytes: number): RunDetails {
  if (sizeOf(folder, FILES.record) > LARGEST_PARSED) throw new Error(`its ${FILES.record} is too large`);
  const record = folder.record();
  if (record.id !== id) throw new Error('it holds another run');
  const logs = LOGS.filter((name) => sizeOf(folder, name) > 0);
  return {
    record,
    turns: record.usage ? turnsIn(folder) : [],
    diff: excerpt(folder, FILES.diff, Math.ceil(bytes / 2), 'start'),
    logs: logs.flatMap((name) => excerpt(folder, name, Math.ceil(bytes / 2 / logs.length), 'end') ?? []),
  };
}

/** One folder that is gone, damaged or hostile does not stop a report of many. */
export function readDetails({ id, dir }: TrialResult, bytes: number): RunDetails | string {
  const without = (why: string): string => `There are no details of this run: ${why.replaceAll(dir, id)}.`;
  try {
    const stats = lstatSync(dir, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return without(stats ? 'its folder is a link or a file' : 'its folder is gone');
    return detailsIn(new RunFolder(dir), id, bytes);
  } catch (error) {
    return without(messageOf(error));
  }
}
