import { earlyExit, moveFailure, moveWarnings, placeWarnings, withheldRoot } from '../../environment/notes.js';
import { FILES } from '../../evidence/store/folder.js';
import type { Note } from '../../record/common.js';
import type { RunRecord } from '../../record/run.js';
import { Masker } from '../../secrets/masker.js';
import { Scrubber } from '../../secrets/scrubber.js';
import type { Tree } from '../../tree/tree.js';
import { canaryLeaks, unmatchedPatterns } from '../../verify/expect.js';
import { allTampered, decide, type Facts } from '../../verify/verdict.js';
import type { RunContext } from '../open.js';
import { findMisfit } from '../plan/misfit.js';
import type { RoundsResult } from '../rounds/rounds.js';
import { readCanary } from '../stage/canary.js';
import type { CollectedFiles } from './collect.js';

const STREAMS = ['stdout', 'stderr'] as const;
const NO_CHANGES: Note = { code: 'no_changes', message: 'the subject changed nothing in the workspace' };

export type RunVerdict = Pick<RunRecord, 'verdict' | 'reasons' | 'warnings' | 'tampered'>;

/** The places where the canary was seen. */
async function findCanary(run: RunContext, workspace: Tree): Promise<string[]> {
  const { folder, launcher } = run;
  const canary = readCanary(run);
  if (!canary) return [];
  const finder = new Masker({ canary });
  const files = await new Scrubber(finder, launcher.session.scratch.newFolder).find(workspace);
  const streams = STREAMS.filter((name) => finder.find(folder.chunks(FILES[name])).length > 0);
  const sent = [...folder.events()].some(({ type }) => type === 'canary.sent');
  return [...streams, ...files.map(({ path }) => `workspace/${path}`), ...(sent ? ['the traffic to the model'] : [])];
}

/** The parts of `[expect]` that speak of the output and the workspace, where they were not met. */
async function unmetExpectations(run: RunContext, workspace: Tree): Promise<Note[]> {
  const { plan, folder } = run;
  const patterns = STREAMS.flatMap((name) =>
    unmatchedPatterns(name, plan.expect?.[name] ?? [], folder.chunks(FILES[name])),
  );
  return [...patterns, ...canaryLeaks(await findCanary(run, workspace))];
}

/** With `--on-divergence stop`, to differ from the recording is to fail. */
function divergedAndStopped({ replay }: RunRecord): Note[] {
  return replay?.difference && replay.on_divergence === 'stop'
    ? [{ code: 'diverged', message: replay.difference.message }]
    : [];
}

/** Why a subject that runs in its own image could not start there. */
function imageFailure({ folder, images, plan, shell }: RunContext, exitCode: number | undefined): Note | undefined {
  if (exitCode === undefined || images.movedInto || shell) return undefined;
  const [stderr = ''] = folder.chunks(FILES.stderr);
  return findMisfit({ image: images.subject, invocation: plan.invocation, exitCode, stderr: stderr.toString() });
}

/** What the record so far gives a verdict to rest on. */
export function recordedFacts({ recorder: { record, failure }, plan }: RunContext): Facts {
  const { tampered, signal, verification, rounds } = record;
  const hasTests = plan.tests !== undefined;
  const promptsLeft = plan.rounds.prompts !== undefined && rounds.length < plan.rounds.max;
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
  const outcome = { ...run.recorder.record, changes };
  // A shell or a reference solution is the environment's own program.
  const isMoved = !run.shell && !run.reference;
  const failure =
    run.recorder.failure ??
    (isMoved ? moveFailure(outcome, run.plan) : undefined) ??
    imageFailure(run, earlyExit(outcome, run.plan));
  const facts = {
    ...recordedFacts(run),
    failure,
    tampered,
    unmet: [...divergedAndStopped(outcome), ...unmet],
    gaveUp: rounds?.gaveUp,
  };
  const idle = facts.last && !facts.failure && !facts.signal && Object.values(changes).flat().length === 0;
  const warnings = [...(facts.verification?.warnings ?? []), ...(idle ? [NO_CHANGES] : [])];
  const { verdict, reasons } = decide(facts);
  return {
    verdict,
    reasons: [...reasons, ...(facts.last && reasons.length > 0 ? withheldRoot(run.plan.environment) : [])],
    tampered: allTampered(facts),
    warnings: [...warnings, ...(isMoved ? moveWarnings(outcome, run.plan) : []), ...placeWarnings(outcome)],
  };
}
