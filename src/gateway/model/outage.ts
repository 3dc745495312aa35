import type { Turn } from '../../record/model/usage.js';
import type { Exchange } from './exchange.js';
import { faultIn } from './faults.js';
import type { ModelRequest } from './types.js';

/** A request that failed or stalled, as it may by the provider's fault. */
export interface Suspect {
  request: ModelRequest;
  seen: Exchange;
  weight: number;
}

/** Requests for titles, counts of tokens and the like say less about the subject's work than those that offer tools. */
export function weightOf({ tools_offered }: Pick<Turn, 'tools_offered'>): number {
  return tools_offered === undefined ? 0 : tools_offered === 0 ? 1 : 2;
}

/** Follows one round's requests, for a fault of the provider that the subject never got past. */
export class OutageWatch {
  #open: Suspect | undefined;
  /** The weightiest request that the provider has answered, and whether that answer asked for more work. */
  #answered = { weight: 0, hadCalls: false };

  get open(): Suspect | undefined {
    return this.#open;
  }

  add(turn: Turn, request: ModelRequest, seen: Exchange): void {
    const weight = weightOf(turn);
    const failed = seen.silence !== undefined || faultIn(seen) !== undefined;
    const outweighed = weight < (this.#open?.weight ?? 0);
    // A request with no tools in the middle of the work may be for a summary, which the subject cannot do without.
    const matters = weight >= this.#answered.weight || (weight > 0 && this.#answered.hadCalls);
    if (failed && matters && !outweighed) this.#replace({ request, seen, weight });
    else seen.silence?.drop();
    if (failed || seen.outcome === 'cancelled') return;
    if (!outweighed) this.#replace(undefined);
    if (weight >= this.#answered.weight) this.#answered = { weight, hadCalls: turn.tool_calls.length > 0 };
  }

  close(): void {
    this.#replace(undefined);
  }

  #replace(open: Suspect | undefined): void {
    this.#open?.seen.silence?.drop();
    this.#open = open;
  }
}
