import { sha256 } from '../core/digest.js';
import { nameFromBytes, nameToBytes } from '../core/disk/names.js';
import { matchAt, openingsOf, type Spelling, spellingsOf } from './spellings.js';

/** A shorter value is no key, and masking it would shred ordinary text. */
export const SHORTEST_SECRET = 8;
/** A terminal must echo what is typed, so it shows this much of what may become a secret. */
const TYPED_AHEAD = 4;

/** The fields of our records whose values dogfood chooses. Any other string is taken for free text. */
const OUR_VALUES =
  /^(code|type|verdict|stop|outcome|strength|match|source_kind|seccomp|transport|context|time|at|\w+_at|\w*digest|\w*image_id)$/;
/** The fields whose keys are the user's too. */
const USERS_TABLES = /^(vars|env|home_files|matrix|tool_mix|rewards)$/;

export interface MaskOptions {
  /** Overwrite with as many asterisks, which keeps the offsets in a binary file valid. */
  sameLength?: boolean;
  interactive?: boolean;
}

export interface MaskStream {
  /** Returns what is safe to pass on. It holds back only an ending that may be the start of a secret. */
  push(chunk: Buffer): Buffer;
  /** Returns the rest, after a last chunk if there is one. */
  end(chunk?: Buffer): Buffer;
  /** The names of the secrets seen so far. */
  readonly found: ReadonlySet<string>;
}

interface Patterns extends ReturnType<typeof openingsOf> {
  spellings: { name: string; spelling: Spelling }[];
}

/** Without an `end`, the text stops in the middle of what may be a secret. */
interface Hit {
  start: number;
  end: number | undefined;
  name: string;
}

function compile(secrets: [string, string][]): Patterns {
  const spellings = secrets.flatMap(([name, value]) => spellingsOf(value).map((spelling) => ({ name, spelling })));
  return { spellings, ...openingsOf(spellings.map(({ spelling }) => spelling)) };
}

function hitAt({ spellings }: Patterns, text: string, start: number, last: boolean): Hit | undefined {
  let longest: Hit | undefined;
  for (const { name, spelling } of spellings) {
    const { end, open } = matchAt(spelling, text, start);
    if (open && !last) return { start, end: undefined, name };
    if (end > (longest?.end ?? 0)) longest = { start, end, name };
  }
  return longest;
}

function nextHit(patterns: Patterns, text: string, from: number, last: boolean): Hit | undefined {
  // Near the end of a chunk, even an opening may be cut short, so there every place is tried.
  const tail = last ? text.length : text.length - patterns.longest;
  for (let start = from; start < text.length; start++) {
    patterns.pattern.lastIndex = start;
    if (start < tail) start = Math.min(patterns.pattern.exec(text)?.index ?? tail, tail);
    const hit = start < text.length && hitAt(patterns, text, start, last);
    if (hit) return hit;
  }
  return undefined;
}

function maskStream(patterns: Patterns, options: MaskOptions): MaskStream {
  const found = new Set<string>();
  let held = '';
  let shown = 0;

  function drain(text: string, last: boolean): Buffer {
    let output = '';
    let at = shown;
    let hit = nextHit(patterns, text, 0, last);
    for (; hit?.end !== undefined; hit = nextHit(patterns, text, at, last)) {
      found.add(hit.name);
      output +=
        text.slice(at, hit.start) + (options.sameLength ? '*'.repeat(hit.end - hit.start) : `[masked ${hit.name}]`);
      at = hit.end;
    }
    const undecided = hit?.start ?? text.length;
    held = text.slice(undecided);
    const end = options.interactive && held.length <= TYPED_AHEAD ? text.length : Math.max(at, undecided);
    shown = end - undecided;
    return Buffer.from(output + text.slice(at, end), 'latin1');
  }

  return {
    found,
    push: (chunk) => drain(held + chunk.toString('latin1'), false),
    end: (chunk) => drain(held + (chunk?.toString('latin1') ?? ''), true),
  };
}

/** Finds and hides secrets: plain, base64, URL-encoded or JSON-escaped, however a stream cuts them. */
export class Masker {
  readonly #secrets: [string, string][];
  readonly #patterns: Patterns | undefined;

  /** Takes values by name. It masks whatever it is given: see `SHORTEST_SECRET`. */
  constructor(secrets: Readonly<Record<string, string>> | [string, string][] = {}) {
    this.#secrets = (Array.isArray(secrets) ? secrets : Object.entries(secrets)).filter(([, value]) => value !== '');
    this.#patterns = this.#secrets.length > 0 ? compile(this.#secrets) : undefined;
  }

  /** A masker that knows these too. A name may come more than once. */
  with(more: [name: string, value: string][]): Masker {
    return more.length > 0 ? new Masker([...this.#secrets, ...more]) : this;
  }

  get isEmpty(): boolean {
    return this.#patterns === undefined;
  }

  /** Tells these secrets from others, and is too short to confirm a guess at them. */
  get fingerprint(): string {
    return sha256(JSON.stringify(this.#secrets)).slice(0, 6);
  }

  stream(options: MaskOptions = {}): MaskStream {
    if (this.#patterns) return maskStream(this.#patterns, options);
    return { found: new Set(), push: (chunk) => chunk, end: (chunk) => chunk ?? Buffer.alloc(0) };
  }

  /** The names of the secrets that some content holds. */
  find(chunks: Iterable<Buffer>): string[] {
    if (this.isEmpty) return [];
    const stream = this.stream();
    let latest: Buffer | undefined;
    for (const chunk of chunks) {
      if (latest) stream.push(latest);
      latest = chunk;
    }
    stream.end(latest);
    return [...stream.found];
  }

  text(text: string, options?: MaskOptions): string {
    if (!this.#patterns) return text;
    const bytes = nameToBytes(text);
    if (!nextHit(this.#patterns, bytes.toString('latin1'), 0, true)) return text;
    return nameFromBytes(this.stream(options).end(bytes));
  }

  /** For what we store and print: masks the free text, and leaves our own keys, words, times and digests whole. */
  record<T>(value: T): T {
    if (this.isEmpty || value === null || typeof value !== 'object') return this.json(value);
    if (Array.isArray(value)) return value.map((item) => this.record(item)) as T;
    const mask = (key: string, item: unknown): unknown => {
      if (USERS_TABLES.test(key)) return this.json(item);
      return typeof item === 'string' && OUR_VALUES.test(key) ? item : this.record(item);
    };
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mask(key, item)])) as T;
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
