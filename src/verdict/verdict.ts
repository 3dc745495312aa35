import { toDogfoodError } from '../core/errors.js';
import type { Note, Verdict } from '../record/common.js';
import type { RecordedAssertions } from '../record/run/assertions.js';
import { ASSERTIONS } from './assertions/index.js';
import { decide } from './decide.js';
import type { Assertion, AssertionResult, RunEvidence } from './types.js';

export interface ReachedVerdict {
  verdict: Verdict;
  reasons: Note[];
  assertions: RecordedAssertions;
}

/** An assertion that cannot be tried is an error, and the others are still tried. */
function attempt(assertion: Assertion, evidence: RunEvidence): Promise<AssertionResult | undefined> {
  return assertion(evidence).catch((error: unknown): AssertionResult => {
    const { code, message, hint } = toDogfoodError(error);
    return { outcome: 'error', reasons: [{ code, message, hint }] };
  });
}

/** The one way in which `run`, `verify` and `check` get from evidence to a verdict. */
export async function reachVerdict(evidence: RunEvidence): Promise<ReachedVerdict> {
  const results: (AssertionResult & { name: string })[] = [];
  for (const [name, assertion] of Object.entries(ASSERTIONS)) {
    const result = await attempt(assertion, evidence);
    if (result) results.push({ name, ...result });
  }
  return {
    ...decide(evidence, results),
    assertions: results.map(({ name, outcome, reasons: [first] }) => ({ name, outcome, reason: first?.message })),
  };
}
