import { SUBJECT_FOLDERS } from '../../evidence/store/folder.js';
import type { Verdict } from '../../record/common.js';
import { removeTree } from '../../tree/remove.js';
import { EMPTY_TREE } from '../../tree/tree.js';
import type { RunContext } from '../open.js';
import type { CollectedFiles } from './collect.js';

/** Under `--keep failed`, removes the subject's folders of a passed run. Returns what the run folder then holds. */
export async function dropIfPassed(
  { keep, folder, recorder, snapshots }: RunContext,
  verdict: Verdict,
  trees: CollectedFiles['trees'],
): Promise<CollectedFiles['trees']> {
  const hasCheckpoint = (): boolean => snapshots.has(`round-${recorder.record.rounds.length}`);
  if (keep !== 'failed' || verdict !== 'passed' || !hasCheckpoint()) return trees;
  // The record says so first, or a resume after a kill would take half a workspace for the subject's work.
  recorder.save({ dropped: [...SUBJECT_FOLDERS] });
  for (const name of SUBJECT_FOLDERS) await removeTree(folder.path(name));
  return { workspace: EMPTY_TREE, home: EMPTY_TREE, state: EMPTY_TREE };
}
