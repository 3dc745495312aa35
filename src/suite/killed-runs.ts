import type { Settings } from '../context/settings.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import type { RunFolder } from '../evidence/store/folder.js';
import { holderOf } from '../evidence/store/lock.js';
import { isUnstarted } from '../evidence/store/runs.js';
import { runFoldersOf } from '../evidence/store/trials.js';
import { executeRun } from '../run/execute.js';
import { resolveResume } from '../run/plan/resume.js';
import { removeTree } from '../tree/remove.js';
import type { LaunchedSuite } from './plan.js';

/** The runs that a killed launcher left unsealed. A forwarded credential may still lie in them. */
export function killedRuns(suiteId: string, { store }: Settings): RunFolder[] {
  const unsealed = runFoldersOf(suiteId, store.runs).filter((folder) => folder.state() === 'interrupted');
  return unsealed.filter(({ dir }) => holderOf(dir) ?? isUnstarted(dir));
}

/** Scrubs and seals them as they are. Their trials are run again from the beginning. */
export async function sealKilledRuns(suiteId: string, { launcher, subject }: LaunchedSuite): Promise<void> {
  const { settings } = launcher;
  for (const folder of killedRuns(suiteId, settings)) {
    // Without a stored fixture, no subject ever ran there, and there is nothing to seal.
    if (!new Snapshots(folder).has('round-0')) {
      await removeTree(folder.dir);
      continue;
    }
    const resumed = await resolveResume(settings, folder, {}, true);
    if (resumed) await executeRun(launcher, { ...resumed, subject }, {});
  }
}
