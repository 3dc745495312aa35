import type { ReplyLine } from '../../record/model/recording.js';
import type { ModelReply, ModelRequest } from '../model/types.js';
import { KEPT_HEADERS } from '../recording/writer.js';
import { answerReply, errorReply } from '../script/replies.js';
import { outlineOf } from './compare.js';
import { bytesOf, type RecordedExchange } from './exchanges.js';

/** Clients take a wait of 0 for none given, and then choose their own. */
const NO_WAIT = { 'retry-after': '0', 'retry-after-ms': '1' };

function* streamOf(reply: ReplyLine): Iterable<Buffer> {
  yield bytesOf(reply) ?? Buffer.alloc(0);
  if (reply.broken && reply.outcome !== 'ok') throw new Error('the recorded reply broke off here');
}

/** The recorded text and calls, for a subject that now asks in another protocol, or has turned streaming on or off. */
function rewritten(request: ModelRequest, reply: ReplyLine): ModelReply {
  const { turn, id = `dogfood_${turn}`, model_served, text, calls, input_tokens, cached_tokens, output_tokens } = reply;
  const usage = { input: input_tokens ?? 0, cached: cached_tokens ?? 0, output: output_tokens ?? 0 };
  return answerReply(request, { id, model: model_served ?? 'replayed', text, calls, usage });
}

/** A recorded reply, with no wait before it and none asked for after it. */
export function replyFrom({ request: recorded, reply }: RecordedExchange, request: ModelRequest): ModelReply {
  if (!reply?.status) return errorReply(request, 502, 'dogfood: in the recording, this request got no reply', 1);
  const { kind, protocol, stream } = outlineOf(recorded);
  const isAskedOtherwise = protocol !== request.protocol || stream !== request.parse().stream;
  if (kind === 'turn' && reply.outcome === 'ok' && isAskedOtherwise) return rewritten(request, reply);
  const headers = Object.fromEntries(Object.entries(reply.headers).filter(([name]) => KEPT_HEADERS.test(name)));
  return { status: reply.status, headers: { ...headers, ...(reply.status >= 400 && NO_WAIT) }, body: streamOf(reply) };
}

/** An error that a client does not retry. */
export function refusal(request: ModelRequest, status: number, message: string): ModelReply {
  const reply = errorReply(request, status, `dogfood: ${message}`);
  return { ...reply, headers: { ...reply.headers, 'x-should-retry': 'false' } };
}
