/** Cuts a stream of UTF-8 into lines, wherever its chunks end. Node's readline is asynchronous and has no limit. */
export class LineSplitter {
  readonly #decoder = new TextDecoder();
  readonly #separator: string | RegExp;
  readonly #maxPending: number;
  #pending = '';

  /** Of a line that has not ended yet, only the first `maxPending` characters are kept. */
  constructor({ separator = '\n', maxPending = Infinity }: { separator?: string | RegExp; maxPending?: number } = {}) {
    this.#separator = separator;
    this.#maxPending = maxPending;
  }

  /** The lines that this chunk completes, without their separators. */
  push(chunk: Uint8Array): string[] {
    const lines = (this.#pending + this.#decoder.decode(chunk, { stream: true })).split(this.#separator);
    this.#pending = (lines.pop() ?? '').slice(0, this.#maxPending);
    return lines;
  }

  /** The last line, if no separator ended it. */
  end(): string[] {
    const last = this.#pending + this.#decoder.decode();
    this.#pending = '';
    return last === '' ? [] : [last];
  }
}
