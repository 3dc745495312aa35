import { brotliDecompressSync } from 'node:zlib';
import { MIB } from '../../core/text/units.js';
import type { ReplyLine } from '../../record/model/recording.js';
import type { Recorded, RecordedRequest } from '../recording/reader.js';

/** Above the largest reply that is recorded, so only a made-up one reaches it. */
const LARGEST_REPLY = 128 * MIB;

/** A recorded request, and what came of it. */
export interface RecordedExchange {
  request: RecordedRequest;
  reply?: ReplyLine | undefined;
  /** How many resumes came before it. */
  attempt: number;
  /** A resume started the subject again earlier in this round, so two histories cannot be compared here. */
  restarted?: boolean;
}

export function isAnswered({ reply }: RecordedExchange): boolean {
  return reply !== undefined && reply.outcome !== 'cancelled';
}

/** Pairs requests with their replies. */
export function exchangesIn(recording: Iterable<Recorded>): RecordedExchange[] {
  const exchanges = new Map<number, RecordedExchange>();
  let attempt = 0;
  for (const line of recording) {
    if (line.type === 'resumed') attempt++;
    if (line.type === 'request') exchanges.set(line.turn, { request: line, attempt });
    const exchange = line.type === 'reply' && exchanges.get(line.turn);
    if (exchange) exchange.reply = line;
  }
  return [...exchanges.values()];
}

/** Whether the provider answered again after a failure. A request on the side, with fewer tools, does not count. */
function isOvercome({ request, reply: failure }: RecordedExchange, attempt: RecordedExchange[]): boolean {
  const tools = failure?.tools_offered ?? 0;
  return attempt.some(
    ({ reply }) => reply?.outcome === 'ok' && reply.turn > request.turn && (reply.tools_offered ?? 0) >= tools,
  );
}

/**
 * What a replay of one round serves. A failure that ended an attempt, which a resume then made again, is left out:
 * it would end the replay too, and nothing would resume that.
 */
export function exchangesToServe(round: RecordedExchange[]): RecordedExchange[] {
  const attemptOf = ({ attempt }: RecordedExchange): RecordedExchange[] =>
    round.filter((one) => one.attempt === attempt);
  const isFatal = (one: RecordedExchange): boolean =>
    one.attempt !== round.at(-1)?.attempt &&
    isAnswered(one) &&
    one.reply?.outcome !== 'ok' &&
    !isOvercome(one, attemptOf(one));
  const kept = round.filter((one) => !isFatal(one));
  // An attempt that got no reply did no work, so the next one starts as a replay does.
  return kept.map((one) => ({ ...one, restarted: one.attempt !== kept[0]?.attempt }));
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
