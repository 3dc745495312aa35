import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { ignore } from '../../core/scope.js';
import { endToEnd } from '../http.js';
import type { Outbound } from '../outbound.js';
import type { Model } from './types.js';

/** Headers with which a front server could be told to send the request, and so the key, somewhere else. */
const REROUTING = /^(forwarded|x-forwarded-.*|x-(original|rewrite)-.*|x-host|x-http-(host|method).*|content-length)$/;

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** We ask for no compression, since a reply must be read to be masked. Some servers compress it all the same. */
function decoded(reply: IncomingMessage): Readable {
  const encoding = reply.headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding === 'identity') return reply;
  const decoder = DECODERS.get(encoding);
  if (decoder) return pipeline(reply, decoder(), ignore);
  reply.destroy();
  throw new Error(`its reply is encoded as "${encoding}", which cannot be checked for the key`);
}

/** Yields all that arrived before a failure, which a stream's own iterator would drop. */
async function* untilCut(body: Readable): AsyncGenerator<Buffer> {
  try {
    yield* body.iterator({ destroyOnReturn: true });
  } catch (error) {
    for (let chunk = body.read(); chunk !== null; chunk = body.read()) yield chunk;
    throw error;
  }
}

/** The one configured upstream. A redirect is handed to the subject, and never followed. */
export function upstreamModel(base: URL, outbound: Outbound): Model {
  outbound.prepare(base);
  return {
    isProvider: true,
    async ask({ method, path, query, keyParameter, headers, body, signal }) {
      const search = [base.search.slice(1), query, keyParameter].filter(Boolean).join('&');
      const sent = outbound.request(base, {
        method,
        path: `${base.pathname.replace(/\/+$/, '')}${path}${search && `?${search}`}`,
        headers: {
          ...endToEnd(headers, REROUTING),
          'accept-encoding': 'identity',
          ...(body.length > 0 && { 'content-length': body.length }),
        },
        signal,
      });
      for (const chunk of body.chunks) sent.write(chunk);
      const [reply] = (await once(sent.on('error', ignore).end(), 'response', { signal })) as [IncomingMessage];
      return {
        status: reply.statusCode ?? 502,
        headers: endToEnd(reply.headers, /^(content-length|content-encoding|alt-svc)$/),
        body: untilCut(decoded(reply)),
      };
    },
  };
}
