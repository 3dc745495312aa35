import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { UNFINISHED } from '../../core/disk/files.js';
import { FILES, type RunFolder } from './folder.js';
import { LIVE } from './lock.js';

const COPIED = [FILES.record, FILES.plan, FILES.provenance, FILES.baseline, FILES.diff, FILES.manifest];
/** These speak of the old seal. The seal goes first: without it, the run counts as interrupted and can be resumed. */
const MOVED = [FILES.seal, FILES.attestation, FILES.verifications];

/** Puts a locked run's record and seal into history/. Killed at any point, it can be called again. */
export function archive(folder: RunFolder): void {
  const draft = folder.path(`${LIVE}/history`);
  mkdirSync(draft, { recursive: true });
  for (const name of COPIED)
    if (folder.has(name)) copyFileSync(folder.path(name), folder.path(`${LIVE}/history/${name}`));
  for (const name of MOVED) if (folder.has(name)) renameSync(folder.path(name), join(draft, name));
  const history = folder.path(FILES.history);
  mkdirSync(history, { recursive: true });
  renameSync(draft, join(history, String(readdirSync(history).filter((name) => /^\d+$/.test(name)).length + 1)));
  rmSync(folder.path(FILES.manifest), { force: true });
  for (const place of [folder.dir, folder.path(FILES.snapshots)].filter(existsSync)) {
    for (const name of readdirSync(place)) if (name.endsWith(UNFINISHED)) rmSync(join(place, name));
  }
}
