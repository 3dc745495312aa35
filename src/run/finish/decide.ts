import { placeWarnings, withheldRoot } from '../../environment/notes.js';
import { FILES } from '../../evidence/store/folder.js';
import type { Note } from '../../record/common.js';
import type { RunRecord } from '../../record/run/run.js';
import type { Tree } from '../../tree/tree.js';
import { allTampered } from '../../verdict/assertions/protect.js';
import type { RunEvidence, RunFiles } from '../../verdict/types.js';
import { reachVerdict } from '../../verdict/verdict.js';
import type { RunContext } from '../open.js';
import type { RoundsResult } from '../rounds/rounds.js';
import { readCanary } from '../stage/canary.js';
import type { CollectedFiles } from './collect.js';

const NO_CHANGES: Note = { code: 'no_changes', message: 'the subject changed nothing in the workspace' };

export type RunVerdict = Pick<RunRecord, 'verdict' | 'reasons' | 'assertions' | 'warnings' | 'tampered'>;

/** What the record so far gives a verdict to rest on. */
export function recordedEvidence({ recorder: { record, failure }, plan, driver }: RunContext): RunEvidence {
  const { tampered, signal, verification, replay, rounds } = record;
  const { tests, expect, protect } = plan;
  const promptsLeft = driver.fixedRounds !== undefined && rounds.length < plan.rounds.max;
  const recorded = { tampered, signal, verification, replay, failure, last: rounds.at(-1) };
  return { ...recorded, promptsLeft, hasTests: tests !== undefined, expect, protect };
}

function filesOf(run: RunContext, workspace: Tree): RunFiles {
  const { folder, launcher } = run;
  return {
    workspace,
    canary: readCanary(run),
    output: (stream) => folder.chunks(FILES[stream]),
    events: () => folder.events(),
    newFolder: launcher.session.scratch.newFolder,
  };
}

export async function decideVerdict(
  run: RunContext,
  rounds: RoundsResult | undefined,
  { trees, fields: { tampered, changes } }: CollectedFiles,
): Promise<RunVerdict> {
  const changedFiles = Object.values(changes).flat().length > 0;
  const explained = run.subject.explainFailure?.(run, changedFiles) ?? {};
  const failure = run.recorder.failure ?? explained.failure;
  const files = filesOf(run, trees.workspace);
  const evidence = { ...recordedEvidence(run), failure, tampered, files, gaveUp: rounds?.gaveUp };
  const { verdict, reasons, assertions } = await reachVerdict(evidence);
  const { last, signal, verification } = evidence;
  return {
    verdict,
    reasons: [...reasons, ...(last && reasons.length > 0 ? withheldRoot(run.plan.environment) : [])],
    assertions,
    tampered: allTampered(evidence),
    warnings: [
      ...(verification?.warnings ?? []),
      ...(last && !failure && !signal && !changedFiles ? [NO_CHANGES] : []),
      ...(explained.warning ? [explained.warning] : []),
      ...(last ? placeWarnings(run.recorder.record) : []),
    ],
  };
}
