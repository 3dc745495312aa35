import type { Prices } from '../../config/model.js';
import type { Note } from '../../record/common.js';
import type { Budget, Turn, Usage } from '../../record/model/usage.js';
import { estimateTokens } from '../protocols/common.js';
import type { ParsedReply } from '../protocols/types.js';
import { costOf } from './meter.js';

export function exceeded(key: keyof Budget, message: string): Note {
  return { code: key, message, hint: `If that is too little, raise ${key} under [model] or the fixture's [limits].` };
}

/**
 * The budget that has run out, if any. To spend exactly a budget is within it,
 * so one that is just used up stops a subject only when that is `asking` for more.
 */
export function overBudget(budget: Budget, spent: Usage, asking: boolean): Note | undefined {
  const amounts = [
    ['max_requests', 'requests', spent.requests],
    ['max_tokens', 'tokens', spent.input_tokens + spent.output_tokens],
    ['max_cost', 'cost', spent.cost ?? 0],
  ] as const;
  for (const [key, what, amount] of amounts) {
    const most = budget[key] ?? Infinity;
    if (amount > most || (asking && amount === most)) {
      return exceeded(key, `the budget for ${what} ran out: ${amount} of ${most}`);
    }
  }
  return undefined;
}

export function withEstimate(spent: Usage, more: { input: number; output: number }, prices: Prices | undefined): Usage {
  const cost = (spent.cost ?? 0) + (costOf(more, prices) ?? 0);
  return { ...spent, cost, input_tokens: spent.input_tokens + more.input + more.output };
}

const UNMEASURABLE_HINT =
  'Limit the run with max_requests instead. A Chat Completions stream has usage only with stream_options.include_usage.';

/**
 * Notices that a budget for tokens or cost cannot be held. A reply that ends with no usage shows that at once.
 * One that breaks off or is cancelled may be a passing fault, so those count by an estimate, until that uses up the budget.
 */
export class UnmeasuredTurns {
  readonly #budget: Budget;
  readonly #prices: Prices | undefined;
  readonly #estimate = { input: 0, output: 0 };
  #anyMeasured = false;

  constructor({ max_tokens, max_cost }: Budget, prices: Prices | undefined) {
    this.#budget = { max_tokens, max_cost };
    this.#prices = prices;
  }

  add(turn: Turn, requestBytes: number, { texts, reasoning, calls }: ParsedReply): Note | undefined {
    const [name, most] = Object.entries(this.#budget).find(([, most]) => most !== undefined) ?? [];
    this.#anyMeasured ||= turn.output_tokens !== null && !turn.usage_missing && turn.replayed === undefined;
    if (!name || !turn.usage_missing) return undefined;
    // A run with no limit of its own is measured only for its suite's total.
    const key = most === Infinity ? '--max-total-cost' : name;
    if (turn.outcome === 'ok')
      return this.#stop(
        name,
        `${key} cannot be measured: the reply to request ${turn.turn}, for ${turn.path}, had no usage`,
      );
    const said = [...texts.values(), ...reasoning.values(), ...Array.from(calls.values(), ({ args }) => args)];
    if (turn.input_tokens === null) this.#estimate.input += estimateTokens(requestBytes);
    if (turn.output_tokens === null) this.#estimate.output += estimateTokens(said.join('').length);
    return undefined;
  }

  check(spent: Usage): Note | undefined {
    const { input, output } = this.#estimate;
    const over = overBudget(this.#budget, withEstimate(spent, this.#estimate, this.#prices), false);
    const why = `replies that did not finish used about ${input + output} tokens, which would be over it`;
    return over && this.#stop(over.code, `${over.code} cannot be measured: ${why}`);
  }

  /** Once a turn has been measured the settings are known to work, and the subject can cause the rest. */
  #stop(key: string, message: string): Note {
    return { code: this.#anyMeasured ? key : 'budget_unmeasurable', message, hint: UNMEASURABLE_HINT };
  }
}
