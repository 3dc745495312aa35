import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { corkForThisTurn } from '../../core/cork.js';
import { errnoOf, messageOf } from '../../core/errors.js';
import { MIB } from '../../core/units.js';
import type { Turn } from '../../record/usage.js';
import type { Masker } from '../../secrets/masker.js';
import { cutOff, sendJson } from '../http.js';
import { readError } from '../protocols/common.js';
import { replyReader } from '../protocols/reader.js';
import type { ParsedReply } from '../protocols/types.js';
import type { Model, ModelReply, ModelRequest } from './types.js';

const MOST_KEPT = 64 * MIB;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH)$|CERT|SIGNATURE/;

export interface Exchange {
  status: number | null;
  headers: IncomingHttpHeaders;
  outcome: NonNullable<Turn['outcome']>;
  parsed: ParsedReply;
  firstByteMs: number | null;
  latencyMs: number;
  /** Why there was no reply. */
  failure?: string;
  /** Whether the request is known not to have reached the model. */
  unsent?: boolean;
  /** Whether the connection failed in mid-reply. */
  broken: boolean;
  /** The masked reply, if it was to be kept. */
  kept: Buffer[];
  /** Whether that is all of it. */
  keptAll: boolean;
}

/** Streams the model's reply to the subject, masked, and reads it on the way. `endReply` ends it. */
export async function exchange(
  model: Model,
  request: ModelRequest,
  response: ServerResponse,
  { masker, keep }: { masker: Masker; keep: boolean },
): Promise<Exchange> {
  const { signal } = request;
  const started = performance.now();
  const elapsed = (): number => Math.round(performance.now() - started);
  const { parsed, ...reader } = replyReader(request.protocol);
  const seen: Exchange = {
    status: null,
    headers: {},
    outcome: 'error',
    parsed,
    firstByteMs: null,
    latencyMs: 0,
    broken: false,
    kept: [],
    keptAll: true,
  };
  let room = keep ? MOST_KEPT : 0;

  async function pass(chunk: Buffer): Promise<void> {
    if (chunk.length === 0) return;
    corkForThisTurn(response.socket);
    const flowing = response.write(chunk);
    reader.push(chunk);
    if (room > 0) seen.kept.push(chunk);
    else seen.keptAll = false;
    room -= chunk.length;
    if (!flowing) await once(response, 'drain', { signal });
  }

  async function stream({ status, headers, body }: ModelReply): Promise<void> {
    const mask = masker.stream();
    seen.headers = masker.json(headers);
    corkForThisTurn(response.socket);
    response.writeHead(status, seen.headers).flushHeaders();
    seen.status = status;
    for await (const chunk of body) {
      seen.firstByteMs ??= elapsed();
      await pass(mask.push(chunk));
    }
    await pass(mask.end());
    reader.end();
    // Only of a turn do we know how its reply should look, and how it should end.
    if (request.kind !== 'turn') parsed.ending ??= 'ok';
    else if (status < 300) readError(parsed.unreadable, parsed);
  }

  try {
    await stream(await model.ask(request));
  } catch (error) {
    seen.broken = true;
    if (seen.status === null && !signal.aborted) {
      seen.failure = masker.text(messageOf(error) || `${errnoOf(error)}`);
      seen.unsent = NEVER_CONNECTED.test(errnoOf(error) ?? '');
    }
  }
  const failed = seen.failure !== undefined || (seen.status ?? 0) >= 300;
  const outcome = failed ? 'error' : (parsed.ending ?? (signal.aborted ? 'cancelled' : 'cut'));
  return { ...seen, outcome, latencyMs: elapsed() };
}

export function endReply({ protocol }: ModelRequest, response: ServerResponse, { failure, broken }: Exchange): void {
  if (failure === undefined) return void (broken ? cutOff(response) : response.end());
  sendJson(response, 502, protocol.writeError(502, `dogfood: the upstream gave no reply: ${failure}`));
}
