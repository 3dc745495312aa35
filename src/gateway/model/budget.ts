import type { Prices } from '../../config/model.js';
import { sha256 } from '../../core/digest.js';
import { listSome } from '../../core/text.js';
import type { Note } from '../../record/common.js';
import type { Budget, Turn, Usage } from '../../record/usage.js';
import { estimateTokens } from '../protocols/common.js';
import type { ParsedReply, ParsedRequest, ToolCall } from '../protocols/types.js';
import { costOf } from './meter.js';

function exceeded(key: keyof Budget, message: string): Note {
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

function unmeasurable(message: string): Note {
  const hint =
    'Limit the run with max_requests instead. A Chat Completions stream has usage only with stream_options.include_usage.';
  return { code: 'budget_unmeasurable', message, hint };
}

/**
 * Notices that a budget for tokens or cost cannot be held. A reply that ends with no usage shows that at once.
 * One that breaks off or is cancelled may be a passing fault, so those count by an estimate, until that uses up the budget.
 */
export class UnmeasuredTurns {
  readonly #budget: Budget;
  readonly #prices: Prices | undefined;
  readonly #estimate = { input: 0, output: 0 };

  constructor({ max_tokens, max_cost }: Budget, prices: Prices | undefined) {
    this.#budget = { max_tokens, max_cost };
    this.#prices = prices;
  }

  add(turn: Turn, requestBytes: number, { texts, reasoning, calls }: ParsedReply): Note | undefined {
    const [name, most] = Object.entries(this.#budget).find(([, most]) => most !== undefined) ?? [];
    if (!name || !turn.usage_missing) return undefined;
    // A run with no limit of its own is measured only for its suite's total.
    const key = most === Infinity ? '--max-total-cost' : name;
    if (turn.outcome === 'ok')
      return unmeasurable(
        `${key} cannot be measured: the reply to request ${turn.turn}, for ${turn.path}, had no usage`,
      );
    const said = [...texts.values(), ...reasoning.values(), ...Array.from(calls.values(), ({ args }) => args)];
    if (turn.input_tokens === null) this.#estimate.input += estimateTokens(requestBytes);
    if (turn.output_tokens === null) this.#estimate.output += estimateTokens(said.join('').length);
    return undefined;
  }

  check(spent: Usage): Note | undefined {
    const { input, output } = this.#estimate;
    const cost = (spent.cost ?? 0) + (costOf(this.#estimate, this.#prices) ?? 0);
    const over = overBudget(this.#budget, { ...spent, cost, input_tokens: spent.input_tokens + input + output }, false);
    const why = `replies that did not finish used about ${input + output} tokens, which would be over it`;
    return over && unmeasurable(`${over.code} cannot be measured: ${why}`);
  }
}

/** What differs between two runs of one command that did the same: timings, and the id that Codex gives its output. */
const VOLATILE = /^Chunk ID: \w+$|\b\d{1,9}(\.\d{1,9})? ?(ms|s|secs?|seconds)\b/gm;

/** Notices a subject that makes the same tool calls and gets the same results, again and again. */
export class LoopDetector {
  readonly #most: number;
  #awaited: ToolCall[] = [];
  #last = '';
  #repeats = 0;

  constructor(most: number) {
    this.#most = most;
  }

  /** Takes the calls of a reply that arrived in full. */
  called(calls: ToolCall[]): void {
    if (calls.length > 0) this.#awaited = calls;
  }

  /** A result counts once, however often its request is retried. */
  answered({ results }: ParsedRequest): Note | undefined {
    const calls = this.#awaited;
    const outputs = calls.map(({ id }) => results.findLast((result) => result.id === id)?.output);
    if (outputs.every((output) => output === undefined)) return undefined;
    this.#awaited = [];
    const exchange = calls.map(({ name, args }, index) => [name, args, outputs[index]?.replace(VOLATILE, '')]);
    const digest = sha256(JSON.stringify(exchange));
    this.#repeats = digest === this.#last ? this.#repeats + 1 : 1;
    this.#last = digest;
    if (this.#repeats <= this.#most) return undefined;
    const names = listSome(calls.map(({ name }) => name));
    return exceeded(
      'max_repeats',
      `stuck in a loop: one call of ${names} gave one result ${this.#repeats} times in a row`,
    );
  }
}
