const [NEWLINE, SPACE, QUOTE, BACKSLASH] = [0x0a, 0x20, 0x22, 0x5c];
const [LETTER_N, LETTER_R, LETTER_T] = [0x6e, 0x72, 0x74];
const FNV = { start: 0x811c9dc5 | 0, prime: 0x01000193 };

/** By the hash of each line of a text, that line's length. */
export type Lines = Map<number, number>;

/**
 * Hashes the lines of a stream without their white space. Quotes and `\n` end a line too, and other escapes are
 * dropped, so a text has the same lines when it is indented anew, has CRLF, or lies in a JSON string.
 */
export class LineHasher {
  readonly #onLine: (hash: number, length: number) => void;
  #state = { hash: FNV.start, length: 0, escaped: false };

  constructor(onLine: (hash: number, length: number) => void) {
    this.#onLine = onLine;
  }

  /** Works on bytes and makes no strings, since it may have to read a whole image. */
  push(chunk: Uint8Array): void {
    let { hash, length, escaped } = this.#state;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (byte === NEWLINE || byte === QUOTE || (escaped && byte === LETTER_N)) {
        if (length > 0) this.#onLine(hash, length);
        hash = FNV.start;
        length = 0;
      } else if (byte > SPACE && byte !== BACKSLASH && !(escaped && (byte === LETTER_R || byte === LETTER_T))) {
        hash = Math.imul(hash ^ byte, FNV.prime);
        length++;
      }
      escaped = byte === BACKSLASH;
    }
    this.#state = { hash, length, escaped };
  }

  end(): void {
    this.push(Uint8Array.of(NEWLINE));
  }
}

export function linesOf(text: string): Lines {
  const lines: Lines = new Map();
  const hasher = new LineHasher((hash, length) => lines.set(hash, length));
  hasher.push(Buffer.from(text, 'latin1'));
  hasher.end();
  return lines;
}

export function lengthOf(lines: Iterable<[number, number]>): number {
  let total = 0;
  for (const [, length] of lines) total += length;
  return total;
}

export function without(lines: Lines, others: Lines): Lines {
  return new Map([...lines].filter(([hash]) => !others.has(hash)));
}
