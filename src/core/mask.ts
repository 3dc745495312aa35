import { nameFromBytes, nameToBytes } from './names.js';
import { expressionOf, longestMatch, type Spelling, spellingsOf } from './spellings.js';

/** A shorter value is no key, and masking it would shred ordinary text. */
export const SHORTEST_SECRET = 8;
/** A terminal must echo what is typed, so it shows this much of what may become a secret. */
const TYPED_AHEAD = 4;

export interface MaskOptions {
  /** Overwrite with as many asterisks, which keeps the offsets in a binary file valid. */
  sameLength?: boolean;
  interactive?: boolean;
}

export interface MaskStream {
  /** Returns what is safe to pass on. It holds back only an ending that may be the start of a secret. */
  push(chunk: Buffer): Buffer;
  end(): Buffer;
  /** The names of the secrets seen so far. */
  readonly found: ReadonlySet<string>;
}

interface Patterns {
  names: string[];
  whole: RegExp;
  begun: RegExp;
  reach: number;
}

function compile(secrets: [string, string][]): Patterns {
  const spellings = secrets.map(([, value]) => spellingsOf(value));
  const anyOf = (some: Spelling[], orEnd: boolean): string => some.map((s) => expressionOf(s, { orEnd })).join('|');
  return {
    names: secrets.map(([name]) => name),
    whole: new RegExp(spellings.map((some) => `(${anyOf(some, false)})`).join('|'), 'g'),
    begun: new RegExp(`(?:${anyOf(spellings.flat(), true)})$`, 'g'),
    reach: Math.max(...spellings.flat().map(longestMatch)),
  };
}

function search(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}

function maskStream({ names, whole, begun, reach }: Patterns, options: MaskOptions): MaskStream {
  const found = new Set<string>();
  let held = '';
  let shown = 0;

  function drain(text: string, last: boolean): Buffer {
    const undecidedFrom = (from: number): number =>
      last ? text.length : (search(begun, text, Math.max(from, text.length - reach))?.index ?? text.length);
    let output = '';
    let at = shown;
    let undecided = undecidedFrom(0);
    for (let hit = search(whole, text, 0); hit && hit.index < undecided; hit = search(whole, text, at)) {
      const name = names[hit.slice(1).findIndex((group) => group !== undefined)] ?? '';
      found.add(name);
      output += text.slice(at, hit.index) + (options.sameLength ? '*'.repeat(hit[0].length) : `[masked ${name}]`);
      at = hit.index + hit[0].length;
      if (at > undecided) undecided = undecidedFrom(at);
    }
    held = text.slice(undecided);
    const end = options.interactive && held.length <= TYPED_AHEAD ? text.length : Math.max(at, undecided);
    shown = end - undecided;
    return Buffer.from(output + text.slice(at, end), 'latin1');
  }

  return { found, push: (chunk) => drain(held + chunk.toString('latin1'), false), end: () => drain(held, true) };
}

/** Finds and hides secrets: plain, base64, URL-encoded or JSON-escaped, however a stream cuts them. */
export class Masker {
  readonly #patterns: Patterns | undefined;

  /** Takes values by name. It masks whatever it is given: see `SHORTEST_SECRET`. */
  constructor(secrets: Readonly<Record<string, string>> = {}) {
    // Longest first, so that a secret which begins with another is masked whole.
    const sorted = Object.entries(secrets)
      .filter(([, value]) => value !== '')
      .sort(([, a], [, b]) => b.length - a.length);
    this.#patterns = sorted.length > 0 ? compile(sorted) : undefined;
  }

  get isEmpty(): boolean {
    return this.#patterns === undefined;
  }

  stream(options: MaskOptions = {}): MaskStream {
    if (this.#patterns) return maskStream(this.#patterns, options);
    return { found: new Set(), push: (chunk) => chunk, end: () => Buffer.alloc(0) };
  }

  /** The names of the secrets that some content holds. */
  find(chunks: Iterable<Buffer>): string[] {
    if (this.isEmpty) return [];
    const stream = this.stream();
    for (const chunk of chunks) stream.push(chunk);
    stream.end();
    return [...stream.found];
  }

  text(text: string, options?: MaskOptions): string {
    if (!this.#patterns) return text;
    const bytes = nameToBytes(text);
    if (!search(this.#patterns.whole, bytes.toString('latin1'), 0)) return text;
    const stream = this.stream(options);
    return nameFromBytes(Buffer.concat([stream.push(bytes), stream.end()]));
  }

  /** Masks every string in a JSON value, keys too. */
  json<T>(value: T): T {
    if (this.isEmpty) return value;
    if (typeof value === 'string') return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.json(item)) as T;
    if (value === null || typeof value !== 'object') return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.json(item)])) as T;
  }
}
