import { digestOf, sha256 } from '../core/digest.js';
import type { Plan } from './plan.js';

interface PlannedTask {
  plan: Plan;
  subjectConfig: Buffer | undefined;
}

/** Format 1 fixed the digest before the presets had these two parts, so stored suites were digested without them. */
function asInFormat1(plan: Plan): Plan {
  const { withheld: _withheld, ...invocation } = plan.invocation;
  const { '.config/opencode/plugins/max-tokens.js': _plugin, ...home_files } = invocation.home_files;
  return { ...plan, invocation: { ...invocation, home_files } };
}

/**
 * A suite's `plans_digest`. A suite resumes only if this comes out as it was stored, and the order of keys counts.
 * So a new key of `Plan` must be undefined unless the user sets it.
 */
export function plansDigest(tasks: readonly PlannedTask[]): string {
  return digestOf(
    tasks.map(({ plan, subjectConfig }) => [digestOf(asInFormat1(plan)), subjectConfig && sha256(subjectConfig)]),
  );
}
