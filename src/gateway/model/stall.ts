import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../../core/async/scope.js';
import type { Stop } from '../../record/common.js';
import type { Silence } from './exchange.js';

/** A model may think in silence. It has stalled once that has lasted as long as the round did, within these bounds. */
const SHORTEST_STALL_MS = 20_000;
const LONGEST_STALL_MS = 300_000;

export function stallMs(stop: Stop | undefined, roundMs: number): number {
  // A time limit of the user's says how long a provider may take.
  const shortest = stop === 'timeout' || stop === 'idle' ? 0 : SHORTEST_STALL_MS;
  return Math.round(Math.min(Math.max(shortest, roundMs), LONGEST_STALL_MS));
}

/** The subject can leave any request, so only the provider's own silence after that shows a stall. */
export async function lasts({ since, broken }: Silence, ms: number, signal: AbortSignal | undefined): Promise<boolean> {
  const over = new AbortController();
  const waiting = { signal: AbortSignal.any([over.signal, ...(signal ? [signal] : [])]) };
  const stalled = sleep(Math.max(0, since + ms - performance.now()), true, waiting).catch(ignore);
  const hasLasted = await Promise.race([broken, stalled]);
  over.abort();
  return hasLasted === true;
}
