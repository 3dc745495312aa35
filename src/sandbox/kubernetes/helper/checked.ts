import { createHash, type Hash } from 'node:crypto';

/** Passes bytes on, and keeps their digest, so that both ends of a transfer can compare what they saw. */
export class Checked implements AsyncIterable<Buffer> {
  readonly #hash: Hash = createHash('sha256');
  readonly #chunks: AsyncGenerator<Buffer>;

  constructor(source: Iterable<Buffer> | AsyncIterable<Buffer>) {
    this.#chunks = this.#read(source);
  }

  [Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    return this.#chunks;
  }

  /** Reads what the consumer left, such as the end of an archive. */
  async digest(): Promise<string> {
    for await (const _ of this.#chunks);
    return this.#hash.digest('hex');
  }

  async *#read(source: Iterable<Buffer> | AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of source) {
      this.#hash.update(chunk);
      yield chunk;
    }
  }
}
