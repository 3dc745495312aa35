import { EventEmitter, once } from 'node:events';
import type { Prices } from '../../config/model.js';
import type { Budget, Usage } from '../../record/model/usage.js';
import { estimateTokens } from '../protocols/common.js';
import { overBudget, withEstimate } from './budget.js';

/** What a reply is expected to hold, until a longer one is seen. */
const USUAL_OUTPUT = 4096;

/** Tokens are known only when a reply ends. So near the end of a budget, requests go one by one. */
export class InFlight {
  readonly #budget: Budget;
  readonly #prices: Prices | undefined;
  readonly #ended = new EventEmitter().setMaxListeners(0);
  #requests = 0;
  #bytes = 0;
  #longestOutput = USUAL_OUTPUT;

  constructor({ max_tokens, max_cost }: Budget, prices: Prices | undefined) {
    this.#budget = { max_tokens, max_cost };
    this.#prices = prices;
  }

  /** Whether the requests in flight may use up what is left. */
  isFull(spent: Usage): boolean {
    const expected = { input: estimateTokens(this.#bytes), output: this.#requests * this.#longestOutput };
    return (
      this.#requests > 0 && overBudget(this.#budget, withEstimate(spent, expected, this.#prices), true) !== undefined
    );
  }

  nextEnd(): Promise<unknown> {
    return once(this.#ended, 'end');
  }

  /** `send` gives the reply's output tokens. */
  async during(bytes: number, send: () => Promise<number | undefined>): Promise<void> {
    this.#requests += 1;
    this.#bytes += bytes;
    try {
      const output = await send();
      this.#longestOutput = Math.max(this.#longestOutput, output ?? 0);
    } finally {
      this.#requests -= 1;
      this.#bytes -= bytes;
      this.#ended.emit('end');
    }
  }
}
