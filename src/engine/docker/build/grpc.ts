import type { ServerHttp2Stream } from 'node:http2';

const PREFIX_BYTES = 5;
const STATUS = { ok: '0', unimplemented: '12' };

/** The serving side of one gRPC call. */
export class GrpcCall {
  readonly #stream: ServerHttp2Stream;

  constructor(stream: ServerHttp2Stream) {
    this.#stream = stream;
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
  }

  async *receive(): AsyncGenerator<Buffer> {
    let held = Buffer.alloc(0);
    for await (const chunk of this.#stream.iterator({ destroyOnReturn: false })) {
      held = Buffer.concat([held, chunk]);
      while (held.length >= PREFIX_BYTES && held.length >= PREFIX_BYTES + held.readUInt32BE(1)) {
        const end = PREFIX_BYTES + held.readUInt32BE(1);
        yield held.subarray(PREFIX_BYTES, end);
        held = held.subarray(end);
      }
    }
  }

  /** Waits while the other side is behind. */
  async send(message: Uint8Array): Promise<void> {
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(message.length, 1);
    await new Promise<unknown>(
      (resolve) => this.#stream.write(Buffer.concat([prefix, message]), resolve) && resolve(true),
    );
  }

  end(status: keyof typeof STATUS): void {
    this.#stream.once('wantTrailers', () => this.#stream.sendTrailers({ 'grpc-status': STATUS[status] })).end();
  }
}
