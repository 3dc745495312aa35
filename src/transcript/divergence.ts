import { withoutVolatile } from '../core/text/volatile.js';
import { type Conversation, resultOf, type Step } from '../record/model/trajectory.js';

const PARTS = ['message', 'tool_calls', 'results'] as const;
export type StepPart = (typeof PARTS)[number];

/** The texts by which two steps are compared. Reasoning, ids and figures are left out. */
export function partsOf(step: Step): Record<StepPart, string> {
  const { message, tool_calls: calls = [], observation } = step;
  const results = calls.length > 0 ? calls.map((call) => resultOf(step, call)) : (observation?.results ?? []);
  return {
    message,
    tool_calls: calls.map((call) => `${call.function_name} ${JSON.stringify(call.arguments)}`).join('\n'),
    results: results.map((result) => result?.content ?? '').join('\n'),
  };
}

/** Equal for steps that count as the same. Undefined for a failed request, which says nothing of the subject. */
export function stepKey(step: Step): string | undefined {
  if (step.extra?.error) return undefined;
  return JSON.stringify([step.source, ...Object.values(partsOf(step)).map(withoutVolatile)]);
}

export interface Divergence {
  /** The step's id in each run. Null in a run that had ended by then. */
  a: number | null;
  b: number | null;
  /** `step`: one run has no step there, or one from another source. */
  part: StepPart | 'step';
}

function differingPart(a: Step | undefined, b: Step | undefined): Divergence['part'] | undefined {
  if (!a || !b || a.source !== b.source) return 'step';
  const [left, right] = [partsOf(a), partsOf(b)];
  return PARTS.find((part) => withoutVolatile(left[part]) !== withoutVolatile(right[part]));
}

/** The first step at which two conversations part, or null if they never do. */
export function findDivergence(a: Pick<Conversation, 'steps'>, b: Pick<Conversation, 'steps'>): Divergence | null {
  const [left = [], right = []] = [a, b].map(({ steps }) => steps.filter(({ extra }) => !extra?.error));
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const part = differingPart(left[index], right[index]);
    if (part) return { a: left[index]?.step_id ?? null, b: right[index]?.step_id ?? null, part };
  }
  return null;
}
