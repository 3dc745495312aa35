import type { IncomingMessage } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { pipeline, type Readable } from 'node:stream';
import { ignore } from '../../core/async/scope.js';
import { formatSize, MIB } from '../../core/text/units.js';
import { decoderFor } from '../http.js';
import { type ReadJson, readJson } from './strict-json.js';

/** Of all the request bodies in flight together, since they lie in the launcher's memory. */
const MOST_HELD = 128 * MIB;

/** The gateway's own answer to a request that it does not pass on. */
export class Rejection extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface RequestBody extends ReadJson {
  /** No longer compressed. */
  bytes: Buffer;
  wasCompressed: boolean;
}

/** Whether any server could read this path as one that leaves the upstream's base. */
export function escapesBase(path: string): boolean {
  let plain = path;
  for (let pass = 0; pass < 3; pass++) plain = percentDecode(plain);
  return /^(?!\/)|^\/\/|[\\#\p{Cc}]|%[\da-f]{2}|\/\.\.\s*([/;?]|$)/iu.test(plain);
}

async function* decompressed(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = decoderFor(encoding);
  if (!decoder) {
    const fix = encoding === 'zstd' ? 'Run dogfood on Node 22.15 or later, or send' : 'Send';
    throw new Rejection(415, `a body that is encoded as "${encoding}" cannot be checked. ${fix} it uncompressed`);
  }
  try {
    yield* pipeline(chunks, decoder, ignore) as Readable;
  } catch {
    throw new Rejection(400, `the body is not valid ${encoding}`);
  }
}

/** Reads request bodies, within one allowance for all of them. */
export class BodyReader {
  #held = 0;

  async withBody(request: IncomingMessage, use: (body: RequestBody) => Promise<void>): Promise<void> {
    const encoding = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
    const isCompressed = encoding !== 'identity';
    const arriving = request.iterator({ destroyOnReturn: false });
    const chunks: Buffer[] = [];
    let mine = 0;
    try {
      for await (const chunk of isCompressed ? decompressed(arriving, encoding) : arriving) {
        mine += chunk.length;
        this.#held += chunk.length;
        if (this.#held > MOST_HELD) throw new Rejection(413, `requests in flight may hold ${formatSize(MOST_HELD)}`);
        chunks.push(chunk);
      }
      const bytes = Buffer.concat(chunks.splice(0));
      await use({ bytes, wasCompressed: isCompressed, ...readJson(bytes) });
    } finally {
      this.#held -= mine;
    }
  }
}
