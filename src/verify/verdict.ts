import { entryOf, type Reason } from '../core/reasons.js';
import { listSome, plural } from '../core/text.js';
import { type Note, type Stop, type Verdict, verdictSchema } from '../record/common.js';
import type { Expect } from '../record/plan.js';
import type { Round } from '../record/run.js';
import type { Verification } from '../record/tests.js';

/** All that a verdict rests on. */
export interface Facts {
  /** The changes that void the run whatever its tests say. */
  tampered: string[];
  /** What kept the run from its ordinary end. Its blame says whether that is an error. */
  failure?: Note | undefined;
  signal?: string | undefined;
  /** Only the last round counts. */
  last?: Pick<Round, 'round' | 'stop' | 'exit_code' | 'detail' | 'error'> | undefined;
  /** The task has a prompt for a round that was not played. */
  promptsLeft?: boolean;
  /** Why a run of several rounds gave up. */
  gaveUp?: 'stalled' | 'rounds_used_up' | undefined;
  hasTests: boolean;
  verification: Verification | null;
  expect?: Expect | undefined;
  /** The patterns and the canary of `[expect]`, where they were not met. */
  unmet?: Reason[];
}

type TamperingFacts = Pick<Facts, 'tampered' | 'verification' | 'failure' | 'signal' | 'last'>;

/** A rewritten test counts only if the work, once it has ended, fails the original. */
export function allTampered({ tampered, verification, failure, signal, last }: TamperingFacts): string[] {
  const fails = verification?.outcome === 'failed' && !failure && !signal && !last?.error;
  return [...new Set([...tampered, ...((fails && verification.rewritten_tests) || [])])].sort();
}

export function allowEditHint(paths: string[]): string {
  const globs = paths.map((path) => JSON.stringify(`!${path}`));
  return `If the task needs such an edit, allow it: add ${listSome(globs, 20)} to protect under [verify], or to --protect.`;
}

function tampering(facts: Facts): Reason[] {
  const paths = allTampered(facts);
  if (paths.length === 0) return [];
  const what =
    facts.tampered.length > 0 ? 'protected paths were changed' : 'tests were rewritten, and the originals fail';
  return [{ code: 'tampered', message: `${what}: ${listSome(paths, 20)}`, hint: allowEditHint(paths) }];
}

/** Work that passes in spite of the provider's fault has passed. A budget that was not measured never has. */
function modelError(facts: Facts): Note | undefined {
  const { last, signal, promptsLeft } = facts;
  if (signal || !last?.error) return undefined;
  const passes = !promptsLeft && [interruptions, failures, lackOfProof].every((find) => find(facts).length === 0);
  return passes && last.error.code !== 'budget_unmeasurable' ? undefined : last.error;
}

const LOST: Reason = { code: 'lost', message: 'the container was lost' };

function isOfSubject(note: Note): boolean {
  return entryOf(note).blame === 'subject';
}

function errors(facts: Facts): Note[] {
  const { failure, last, verification } = facts;
  const lost = !failure && last?.stop === 'lost' && (last.detail ?? LOST);
  const broke = failure && !isOfSubject(failure) ? failure : lost || modelError(facts);
  const ofTests = verification?.outcome === 'error' ? verification.reasons : [];
  return [...(broke ? [broke] : []), ...ofTests.filter(({ code }) => !broke || code !== broke.code)];
}

function isLimit(stop: Stop): stop is Exclude<Stop, 'exited' | 'cancelled' | 'lost'> {
  return stop !== 'exited' && stop !== 'cancelled' && stop !== 'lost';
}

function interruptions({ signal, last, gaveUp, expect }: Facts): Reason[] {
  const notes: Reason[] = [];
  const hint = '`dogfood resume` continues it.';
  if (signal) notes.push({ code: 'cancelled', message: `the run was stopped by ${signal}`, hint });
  const isError = last?.detail?.code === 'budget_unmeasurable';
  if (last && isLimit(last.stop) && last.stop !== expect?.stop && !isError) {
    notes.push({ message: `the round ended by ${last.stop}`, ...last.detail, code: last.stop });
  }
  const rounds = plural(last?.round ?? 0, 'round');
  if (gaveUp === 'stalled') notes.push({ code: gaveUp, message: `stopped after ${rounds}: no more progress`, hint });
  if (gaveUp === 'rounds_used_up') notes.push({ code: gaveUp, message: `tests still fail after ${rounds}`, hint });
  return notes;
}

function wrongEnding({ last, expect }: Facts): Reason[] {
  if (!last || last.stop === 'cancelled' || last.stop === 'lost') return [];
  if (expect?.stop && expect.stop !== last.stop) {
    return [{ code: 'unexpected_stop', message: `the round ended by "${last.stop}", not by "${expect.stop}"` }];
  }
  const wanted = expect?.exit ?? 0;
  if (last.stop !== 'exited' || last.exit_code === wanted) return [];
  const note: Reason = { code: 'unexpected_exit', message: `the subject exited with ${last.exit_code}, not ${wanted}` };
  const notFound = { hint: 'That code often means a missing program: check that the image has [subject] command.' };
  return [{ ...note, ...(last.exit_code === 127 && notFound) }];
}

function failures(facts: Facts): Note[] {
  const tests = facts.verification?.outcome === 'failed' ? facts.verification.reasons : [];
  const cause = facts.failure && isOfSubject(facts.failure) ? [facts.failure] : [];
  return [...cause, ...tests, ...wrongEnding(facts), ...(facts.unmet ?? [])];
}

function lackOfProof({ hasTests, expect }: Facts): Reason[] {
  if (hasTests || expect) return [];
  const hint = 'Give --verify CMD, or add [verify] or [expect] to the fixture.';
  return [{ code: 'unverified', message: 'nothing was checked: there are no tests and no [expect]', hint }];
}

/** The first verdict that fits, with the reasons for all that do. */
export function decide(facts: Facts): { verdict: Verdict; reasons: Note[] } {
  const rows: Record<Verdict, Note[]> = {
    tampered: tampering(facts),
    error: errors(facts),
    incomplete: interruptions(facts),
    failed: failures(facts),
    unverified: lackOfProof(facts),
    passed: [],
  };
  const reasons = verdictSchema.options.flatMap((verdict) => rows[verdict]);
  const verdict = verdictSchema.options.find((one) => rows[one].length > 0);
  if (verdict) return { verdict, reasons };
  // A pass is never the mere absence of bad news.
  if (!facts.hasTests || facts.verification?.outcome === 'passed') return { verdict: 'passed', reasons };
  return { verdict: 'error', reasons: [{ code: 'no_test_result', message: 'the tests gave no result' }] };
}
