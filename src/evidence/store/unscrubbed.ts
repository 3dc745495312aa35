import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import * as z from 'zod';
import { sha256 } from '../../core/digest.js';
import { writeJson } from '../../core/disk/files.js';
import { FORMAT } from '../../record/common.js';
import type { RunRecord } from '../../record/run/run.js';
import { SHORTEST_SECRET } from '../../secrets/masker.js';
import { FILES, type RunFolder } from './folder.js';

// Only a launcher that knows a credential can remove it. So a run notes which ones may still lie in the subject's
// folders, and nobody may go on to seal it without those very values.

const unscrubbedSchema = z.object({ salt: z.string(), checks: z.record(z.string(), z.string()) });

/** Enough to notice another value, and far too little to find the right one from. */
function checkOf(salt: string, value: string): string {
  return sha256(salt + value.trim()).slice(0, 6);
}

/** Replaces the note. With nothing to note, there is none. */
export function noteUnscrubbed(folder: RunFolder, credentials: Record<string, string>): void {
  const file = folder.path(FILES.unscrubbed);
  const salt = randomBytes(8).toString('hex');
  const keys = Object.entries(credentials).filter(([, value]) => value.trim().length >= SHORTEST_SECRET);
  const checks = Object.fromEntries(keys.map(([name, value]) => [name, checkOf(salt, value)]));
  if (Object.keys(credentials).length === 0) rmSync(file, { force: true });
  else writeJson(file, { format: FORMAT, salt, checks });
}

/** For a run with no note, the names are all that is known. */
function namesAtRisk(folder: RunFolder, { forwarded_env, fixture, credentials_found }: RunRecord): string[] {
  if (!folder.has(FILES.seal)) return forwarded_env;
  const left = credentials_found.filter(({ scrubbed }) => fixture.in_place && !scrubbed);
  return left.map(({ name }) => name);
}

/** Why the credentials that a run's folders may hold cannot be removed with the ones that are forwarded now. */
export function missingCredential(
  folder: RunFolder,
  record: RunRecord,
  forwarded: Record<string, string>,
): { name: string; message: string } | undefined {
  const note = folder.has(FILES.unscrubbed) ? folder.readJson(FILES.unscrubbed, unscrubbedSchema) : undefined;
  for (const name of note ? Object.keys(note.checks) : namesAtRisk(folder, record)) {
    const value = Object.hasOwn(forwarded, name) ? forwarded[name] : undefined;
    if (value !== undefined && (!note || note.checks[name] === checkOf(note.salt, value))) continue;
    const why = value === undefined ? 'is not forwarded now' : 'has another value now';
    return { name, message: `${name} ${why}, so it cannot be removed from what the subject of ${folder.name} left` };
  }
  return undefined;
}
