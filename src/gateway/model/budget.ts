import { sha256 } from '../../core/digest.js';
import { listSome } from '../../core/text.js';
import type { Note } from '../../record/common.js';
import type { Budget, Usage } from '../../record/usage.js';
import type { ParsedRequest, ToolCall } from '../protocols/types.js';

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
