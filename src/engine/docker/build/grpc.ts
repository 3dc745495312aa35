import type { ClientHttp2Session, Http2Stream, IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import { unescape as percentDecode } from 'node:querystring';
import { framesIn } from './frames.js';

const PREFIX_BYTES = 5;
const STATUS = { ok: '0', notFound: '5', unimplemented: '12' };
export type GrpcStatus = keyof typeof STATUS;

function framed(message: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

async function* messagesIn(stream: Http2Stream): AsyncGenerator<Buffer> {
  const chunks = stream.iterator({ destroyOnReturn: false });
  for await (const frame of framesIn(chunks, PREFIX_BYTES)) yield frame.subarray(PREFIX_BYTES);
}

/** Makes one call, and returns the other side's words if it failed there. Rejects if the connection is lost. */
export async function callGrpc(
  connection: ClientHttp2Session,
  method: string,
  request: Uint8Array,
  onReply: (reply: Buffer) => void,
): Promise<string | undefined> {
  const stream = connection.request({ ':method': 'POST', ':path': method, 'content-type': 'application/grpc' });
  // A call with no reply has its status in the headers, and any other in the trailers.
  const outcome: IncomingHttpHeaders = {};
  for (const event of ['response', 'trailers']) stream.on(event, (headers) => Object.assign(outcome, headers));
  for await (const reply of messagesIn(stream.end(framed(request)))) onReply(reply);
  const { 'grpc-status': status, 'grpc-message': said = `status ${status}` } = outcome;
  if (status === undefined) throw new Error('the connection was cut');
  return status === STATUS.ok ? undefined : percentDecode(String(said));
}

/** The serving side of one gRPC call. */
export class GrpcCall {
  readonly #stream: ServerHttp2Stream;

  constructor(stream: ServerHttp2Stream) {
    this.#stream = stream;
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
  }

  receive(): AsyncGenerator<Buffer> {
    return messagesIn(this.#stream);
  }

  /** Waits while the other side is behind. */
  async send(message: Uint8Array): Promise<void> {
    await new Promise<unknown>((resolve) => this.#stream.write(framed(message), resolve) && resolve(true));
  }

  end(status: GrpcStatus): void {
    this.#stream.once('wantTrailers', () => this.#stream.sendTrailers({ 'grpc-status': STATUS[status] })).end();
  }
}
