import type { ModelReply, ModelRequest } from '../model/types.js';
import type { ScriptedReply, ServerEvent } from '../protocols/types.js';

export type Reply = ModelReply & { body: Iterable<Buffer> };

export function jsonReply(status: number, body: unknown, headers: ModelReply['headers'] = {}): Reply {
  const bytes = Buffer.from(JSON.stringify(body));
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: [bytes] };
}

export function errorReply({ protocol }: ModelRequest, status: number, message: string, retryMs?: number): Reply {
  const headers = retryMs ? { 'retry-after': `${Math.ceil(retryMs / 1000)}`, 'retry-after-ms': `${retryMs}` } : {};
  return jsonReply(status, protocol.writeError(status, message), headers);
}

function* encode(events: Iterable<ServerEvent>): Iterable<Buffer> {
  for (const { event, data } of events) {
    yield Buffer.from(
      `${event ? `event: ${event}\n` : ''}data: ${data === '[DONE]' ? data : JSON.stringify(data)}\n\n`,
    );
  }
}

/** Keeps the start of a stream, or half of a whole reply, and drops the connection. */
export function* cutShort(body: Iterable<Buffer>): Iterable<Buffer> {
  const chunks = [...body];
  const [first = Buffer.alloc(0)] = chunks;
  yield* chunks.length > 1 ? chunks.slice(0, chunks.length >> 2 || 1) : [first.subarray(0, first.length >> 1)];
  throw new Error('the script cut the reply');
}

export function answerReply({ protocol, parse, path, query }: ModelRequest, answer: ScriptedReply): Reply {
  if (!parse().stream) return jsonReply(200, protocol.writeWhole(answer));
  const asList = path.endsWith('GenerateContent') && !/\balt=sse\b/.test(query);
  if (asList)
    return jsonReply(
      200,
      Array.from(protocol.writeEvents(answer), ({ data }) => data),
    );
  const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' };
  return { status: 200, headers, body: encode(protocol.writeEvents(answer)) };
}
