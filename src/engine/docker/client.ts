import type { Readable } from 'node:stream';
import Dockerode from 'dockerode';
import { brokenError, DogfoodError, errnoOf, messageOf } from '../../core/errors.js';
import type { Endpoint } from '../types.js';
import { EngineAgent } from './connection.js';

/** A busy engine is slow, but one that says nothing for this long is gone. */
const PATIENCE_MS = 90_000;

export interface Call {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean>;
  body?: object;
  upload?: Readable;
  headers?: Record<string, string>;
  /** `stream` returns the response unread, and `attach` the connection itself. */
  reply?: 'json' | 'stream' | 'attach';
  /** Takes the place of the usual deadline. */
  signal?: AbortSignal;
}

/** The HTTP status of an engine's refusal. */
export function statusOf(error: unknown): number | undefined {
  const source = error instanceof DogfoodError ? error.cause : error;
  return (source as { statusCode?: number } | undefined)?.statusCode;
}

export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw error;
  }
}

/**
 * Speaks to the engine through dockerode's modem. Its wrapper methods copy a request's body, credentials included,
 * into the URL, so we keep query and body apart ourselves.
 */
export class Client {
  readonly endpoint: Endpoint;
  readonly dockerode: Dockerode;
  readonly #agent: EngineAgent;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.#agent = new EngineAgent(endpoint);
    // The agent makes the connections. These values only keep dockerode from choosing by the environment.
    const options = { protocol: 'http', host: 'docker', port: 80, pathPrefix: '/', agent: this.#agent } as const;
    this.dockerode = new Dockerode(options);
  }

  call<T>({ method, path, query = {}, body, upload, headers, reply = 'json', signal }: Call): Promise<T> {
    const patience = new AbortController();
    const timer = signal || upload ? undefined : setTimeout(() => patience.abort(), PATIENCE_MS);
    const request = {
      method,
      path: `${path}?`,
      options: { _query: query, _body: body ?? {} },
      file: upload,
      headers: { ...headers, ...(reply === 'attach' && { 'Content-Length': '0' }) },
      isStream: reply !== 'json',
      statusCodes: { 200: true, 201: true, 204: true, 304: true },
      abortSignal: signal ?? patience.signal,
    };
    // The modem's own hijack mode sends a chunked body, whose last bytes Podman passes on to stdin.
    const attach = reply === 'attach' && { hijack: true, file: Buffer.alloc(0) };
    return new Promise<T>((resolve, reject) => {
      this.dockerode.modem.dial({ ...request, ...attach }, (error, result) => {
        clearTimeout(timer);
        if (error) reject(signal?.aborted ? signal.reason : this.explain(error));
        else resolve(result as T);
      });
    });
  }

  explain(error: unknown): DogfoodError {
    if (error instanceof DogfoodError) return error;
    if (statusOf(error) !== undefined) {
      const said = messageOf(error).replace(/^\(HTTP code \d+\) unexpected - /, '');
      return brokenError('engine_refused', `the engine refused: ${said.trim()}`, 'Run `dogfood doctor`.', error);
    }
    const { url, origin } = this.endpoint;
    const code = errnoOf(error);
    const why = code === 'ABORT_ERR' ? 'it does not answer' : messageOf(error).trim();
    const hint =
      code === 'EACCES'
        ? 'Get access to its socket: usually, join the docker group and log in again.'
        : 'Start the engine, or point DOCKER_HOST or `docker context use` at one that runs.';
    return brokenError('engine_unreachable', `cannot reach the engine at ${url} (${origin}): ${why}`, hint, error);
  }

  close(): void {
    this.#agent.destroy();
  }
}
