import { brotliDecompressSync } from 'node:zlib';
import { MIB } from '../../core/units.js';
import type { ReplyLine } from '../../record/recording.js';
import type { Recorded, RecordedRequest } from '../recording/reader.js';

/** Above the largest reply that is recorded, so only a made-up one reaches it. */
const LARGEST_REPLY = 128 * MIB;

/** A recorded request, and what came of it. */
export interface RecordedExchange {
  request: RecordedRequest;
  reply?: ReplyLine | undefined;
  /** A resume started the subject again earlier in this round, so two histories cannot be compared here. */
  restarted: boolean;
}

export function isAnswered({ reply }: RecordedExchange): boolean {
  return reply !== undefined && reply.outcome !== 'cancelled';
}

/** Pairs requests with their replies. */
export function exchangesIn(recording: Iterable<Recorded>): RecordedExchange[] {
  const exchanges = new Map<number, RecordedExchange>();
  let round: number | undefined;
  let resumedIn: number | undefined;
  for (const line of recording) {
    if (line.type === 'resumed') resumedIn = round;
    if (line.type === 'request') {
      round = line.round;
      exchanges.set(line.turn, { request: line, restarted: round === resumedIn });
    }
    const exchange = line.type === 'reply' && exchanges.get(line.turn);
    if (exchange) exchange.reply = line;
  }
  return [...exchanges.values()];
}

/** The bytes of a reply, as they were streamed. Undefined if they were not kept, or are damaged. */
export function bytesOf({ body }: ReplyLine): Buffer | undefined {
  if (body === null) return undefined;
  try {
    return brotliDecompressSync(Buffer.from(body, 'base64'), { maxOutputLength: LARGEST_REPLY });
  } catch {
    return undefined;
  }
}
