import { mkdirSync, statSync } from 'node:fs';
import { sha256 } from '../../core/digest.js';
import { isWithin } from '../../core/disk/names.js';
import { FILES, SUBJECT_FOLDERS } from '../../evidence/store/folder.js';
import { dropIncoming, loadIncoming, storeIncoming } from '../../evidence/store/incoming.js';
import type { RunRecord } from '../../record/run/run.js';
import type { Sandbox } from '../../sandbox/types.js';
import { prepareGitMerge } from '../../tree/git/merge.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { mergeTree } from '../../tree/merge.js';
import { EMPTY_TREE, type Tree, treeOf } from '../../tree/tree.js';
import { updateTree } from '../../tree/write.js';
import type { RunContext } from '../open.js';
import { sharedFolder } from './folders.js';

// A sandbox that worked on copies hands its changes over in two steps, so that a kill between them loses nothing.

/** Stores what the subject changed in its copies. The folders on the host are not touched yet. */
export async function fetchChanges(run: RunContext, sandbox: Sandbox): Promise<void> {
  const { folder, recorder } = run;
  for (const name of SUBJECT_FOLDERS) {
    const receive = (base: Tree, wanted: Tree): Promise<void> => storeIncoming(folder, name, { base, wanted });
    const left = Array.from(await sandbox.fetch(sharedFolder(run, name).target, receive), ([path, why]) => ({
      path: `${name}/${path}`,
      why: `${SKIP_REASONS[why]}, and stayed on the engine`,
    }));
    recorder.update({ uncollected: [...recorder.record.uncollected, ...left] });
  }
}

/** Keeps the subject's version of each path in the run folder. The user's stays where it is. */
async function keepConflicts(
  { folder, recorder, scrubber }: RunContext,
  paths: string[],
  files: Set<string>,
  wanted: Tree,
): Promise<void> {
  const known = recorder.record.conflicts ?? [];
  const place = `${FILES.conflicts}/${known.length + 1}`;
  const versions = [...wanted].filter(([path, entry]) => entry.type !== 'dir' && files.has(path));
  const { tree } = await scrubber.scrub(treeOf(versions));
  mkdirSync(folder.path(place), { recursive: true });
  await updateTree(folder.path(place), EMPTY_TREE, tree);
  const conflicts: RunRecord['conflicts'] = paths.map((path) => ({
    path,
    kept: versions.some(([one]) => isWithin(path, one)) ? `${place}/${path}` : null,
  }));
  recorder.save({ conflicts: [...known, ...conflicts] });
}

/** Makes the stored changes in the folders on the host. After a kill, calling it again finishes the work. */
export async function applyChanges(run: RunContext): Promise<void> {
  const draftName = `.dogfood-${sha256(run.recorder.record.id).slice(0, 8)}.unfinished`;
  for (const name of SUBJECT_FOLDERS) {
    const incoming = loadIncoming(run.folder, name);
    if (!incoming) continue;
    const { host } = sharedFolder(run, name);
    const owner = process.getuid?.() === 0 ? statSync(host) : undefined;
    const { base, wanted, withheld } = await prepareGitMerge(host, incoming);
    const conflicts = await mergeTree(host, base, wanted, { draftName, owner });
    if (withheld.length > 0) conflicts.push('.git');
    if (conflicts.length > 0)
      await keepConflicts(run, conflicts, new Set([...conflicts, ...withheld]), incoming.wanted);
  }
  await dropIncoming(run.folder, SUBJECT_FOLDERS);
}
