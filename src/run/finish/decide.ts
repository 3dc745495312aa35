import { placeWarnings, withheldRoot } from '../../environment/notes.js';
import type { Note } from '../../record/common.js';
import type { RunRecord } from '../../record/run.js';
import { allTampered, decide, type Facts } from '../../verify/verdict.js';
import type { RunContext } from '../open.js';
import type { RoundsResult } from '../rounds/rounds.js';
import type { CollectedFiles } from './collect.js';
import { unmetExpectations } from './expectations.js';

const NO_CHANGES: Note = { code: 'no_changes', message: 'the subject changed nothing in the workspace' };

export type RunVerdict = Pick<RunRecord, 'verdict' | 'reasons' | 'warnings' | 'tampered'>;

/** What the record so far gives a verdict to rest on. */
export function recordedFacts({ recorder: { record, failure }, plan, driver }: RunContext): Facts {
  const { tampered, signal, verification, rounds } = record;
  const hasTests = plan.tests !== undefined;
  const promptsLeft = driver.fixedRounds !== undefined && rounds.length < plan.rounds.max;
  return { tampered, signal, verification, failure, last: rounds.at(-1), promptsLeft, hasTests, expect: plan.expect };
}

export async function decideVerdict(
  run: RunContext,
  rounds: RoundsResult | undefined,
  { trees, fields: { tampered, changes } }: CollectedFiles,
): Promise<RunVerdict> {
  // If they cannot be judged, the run is an error, and is still sealed.
  const unmet = await unmetExpectations(run, trees.workspace).catch((error: unknown) => {
    run.recorder.fail(error);
    return [];
  });
  const changedFiles = Object.values(changes).flat().length > 0;
  const earlyExit = run.subject.explainFailure?.(run, changedFiles) ?? {};
  const failure = run.recorder.failure ?? earlyExit.failure;
  const facts = { ...recordedFacts(run), failure, tampered, unmet, gaveUp: rounds?.gaveUp };
  const { verdict, reasons } = decide(facts);
  const wasIdle = facts.last && !failure && !facts.signal && !changedFiles;
  return {
    verdict,
    reasons: [...reasons, ...(facts.last && reasons.length > 0 ? withheldRoot(run.plan.environment) : [])],
    tampered: allTampered(facts),
    warnings: [
      ...(facts.verification?.warnings ?? []),
      ...(wasIdle ? [NO_CHANGES] : []),
      ...(earlyExit.warning ? [earlyExit.warning] : []),
      ...(facts.last ? placeWarnings(run.recorder.record) : []),
    ],
  };
}
