import type { Prices } from '../../config/model.js';
import type { Turn, Usage } from '../../record/model/usage.js';
import type { Tokens } from '../protocols/types.js';
import { roundCost, Totals } from './totals.js';

/** What the wire says of a turn. The meter works out the rest. */
export type Observed = Omit<Turn, `${string}_tokens` | 'rollover' | 'cost' | 'rewarm_cost'> & { tokens: Tokens };

const MOST_THREADS = 64;

export function costOf(
  { input, cached = 0, cacheWrite = 0, output }: Tokens,
  prices: Prices | undefined,
): number | null {
  if (!prices || (input === undefined && output === undefined)) return null;
  const perMillion =
    Math.max(0, (input ?? 0) - cached - cacheWrite) * prices.input +
    cached * (prices.cached ?? prices.input) +
    cacheWrite * (prices.cache_write ?? prices.input) +
    (output ?? 0) * prices.output;
  return roundCost(perMillion / 1e6);
}

/** Agents ask for titles and summaries on the side, with no tools or another model. Those are no rollovers. */
function threadOf({ model_requested, tools_offered }: Pick<Turn, 'model_requested' | 'tools_offered'>): string {
  return `${tools_offered === undefined ? 'other' : tools_offered > 0} ${model_requested}`;
}

/** Turns what was observed into turns, and turns into the totals of the run and of its current round. */
export class Meter {
  readonly #prices: Prices | undefined;
  readonly #newTotals: () => Totals;
  readonly #run: Totals;
  /** Of the turns that were not replayed. */
  readonly #paid: Totals;
  readonly #contexts = new Map<string, number>();
  #round: Totals;
  #last: Turn | undefined;

  constructor(prices: Prices | undefined, scripted: boolean) {
    this.#prices = prices;
    this.#newTotals = () => new Totals({ priced: prices !== undefined, scripted });
    this.#run = this.#newTotals();
    this.#paid = this.#newTotals();
    this.#round = this.#newTotals();
  }

  get last(): Turn | undefined {
    return this.#last;
  }

  describe({ tokens, ...seen }: Observed): Turn {
    const before = seen.tools_offered === undefined ? undefined : this.#contexts.get(threadOf(seen));
    const rollover = tokens.input !== undefined && tokens.input < (before ?? 0);
    const cold = Math.max(0, (tokens.input ?? 0) - (tokens.cached ?? 0));
    const price = (some: Tokens): number | null => (seen.replayed === undefined ? costOf(some, this.#prices) : 0);
    return {
      ...seen,
      input_tokens: tokens.input ?? null,
      cached_tokens: tokens.cached ?? null,
      cache_write_tokens: tokens.cacheWrite ?? null,
      output_tokens: tokens.output ?? null,
      cost: price(tokens),
      rollover,
      ...(rollover && {
        rewarm_tokens: cold,
        rewarm_cost: price({ input: cold, cacheWrite: tokens.cacheWrite }),
      }),
    };
  }

  add(turn: Turn): void {
    this.#run.add(turn);
    this.#round.add(turn);
    if (turn.replayed === undefined) this.#paid.add(turn);
    if (turn.control) return;
    this.#last = turn;
    if (turn.input_tokens === null) return;
    if (this.#contexts.size > MOST_THREADS) this.#contexts.clear();
    this.#contexts.set(threadOf(turn), turn.input_tokens);
  }

  beginRound(): void {
    this.#round = this.#newTotals();
  }

  usage(of: 'run' | 'round' | 'paid'): Usage {
    return { run: this.#run, round: this.#round, paid: this.#paid }[of].usage();
  }
}
