import type { IncomingMessage } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { formatSize, MIB } from '../../core/units.js';
import type { Body } from './types.js';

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

/** Whether any server could read this path as one that leaves the upstream's base. */
export function escapesBase(path: string): boolean {
  let plain = path;
  for (let pass = 0; pass < 3; pass++) plain = percentDecode(plain);
  return /^(?!\/)|^\/\/|[\\#\p{Cc}]|%[\da-f]{2}|\/\.\.\s*([/;?]|$)/iu.test(plain);
}

/** Reads request bodies, within one allowance for all of them. */
export class BodyReader {
  #held = 0;

  async withBody(request: IncomingMessage, use: (body: Body) => Promise<void>): Promise<void> {
    const chunks: Buffer[] = [];
    let mine = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        mine += chunk.length;
        this.#held += chunk.length;
        if (this.#held > MOST_HELD) throw new Rejection(413, `requests in flight may hold ${formatSize(MOST_HELD)}`);
        chunks.push(chunk);
      }
      await use({ chunks, length: mine });
    } finally {
      this.#held -= mine;
    }
  }
}
