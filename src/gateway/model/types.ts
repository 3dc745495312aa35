import type { IncomingHttpHeaders } from 'node:http';
import type { Fields } from '../protocols/json.js';
import type { Route } from '../protocols/supported.js';
import type { ParsedRequest } from '../protocols/types.js';

export interface Body {
  chunks: Buffer[];
  length: number;
}

export interface ModelRequest extends Route {
  method: string;
  path: string;
  /** Without its `?`, and without the token. */
  query: string;
  /** `key=` and the real key, if the token came in the query. It is for the upstream alone. */
  keyParameter?: string | undefined;
  headers: IncomingHttpHeaders;
  /** As it arrived, since joining a large one takes time. */
  body: Body;
  /** These two work on first use, so that a large body is on its way before we read it. */
  json(): Fields;
  parse(): ParsedRequest;
  /** Fires when the subject leaves. */
  signal: AbortSignal;
}

export interface ModelReply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Throws if the reply is cut off. */
  body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

/** A real upstream, a script or a replay. The meter reads each off the wire. */
export interface Model {
  ask(request: ModelRequest): Promise<ModelReply>;
  /** For a request that a replay has answered itself: the recorded turn that it served, or null for none. */
  sourceOf?(request: ModelRequest): number | null | undefined;
  /** How far a script has got. */
  readonly place?: number | undefined;
  /** Its failures are a real provider's, and so not the subject's to handle. */
  readonly isProvider?: boolean | undefined;
}
