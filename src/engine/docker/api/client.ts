import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import Dockerode from 'dockerode';
import { DogfoodError, errnoOf } from '../../../core/errors.js';
import type { Endpoint } from '../../types.js';
import { EngineAgent } from './connection.js';
import { refusal, statusOf, unreachable } from './failures.js';
import { Pulse } from './heartbeat.js';

export { statusOf };

/** A busy engine is slow, but a plain request that takes this long is stuck. */
const PATIENCE_MS = 90_000;

export interface Call {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string | string[] | number | boolean>;
  body?: object;
  upload?: Readable;
  headers?: Record<string, string>;
  /** `stream` returns the response unread, and `attach` the connection itself. */
  reply?: 'json' | 'stream' | 'attach';
  /** Takes the place of the usual deadline. */
  signal?: AbortSignal;
}

export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw error;
  }
}

/** Our agent makes the connections. If dockerode saw DOCKER_HOST, it would apply TLS files and time-outs of its own. */
function modemFor(agent: EngineAgent): Dockerode['modem'] {
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    const options = { protocol: 'http', host: 'docker', port: 80, pathPrefix: '/', agent } as const;
    return new Dockerode(options).modem;
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

/**
 * Speaks to the engine through dockerode's modem. Its wrapper methods copy a request's body, credentials included,
 * into the URL, so we keep query and body apart ourselves.
 */
export class Client {
  readonly endpoint: Endpoint;
  readonly #agent: EngineAgent;
  readonly #modem: Dockerode['modem'];
  readonly #pulse: Pulse;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.#agent = new EngineAgent(endpoint);
    this.#modem = modemFor(this.#agent);
    const ping = (): Promise<string> => this.#dial({ method: 'GET', path: '/_ping' }).then(text);
    this.#pulse = new Pulse(ping, () => this.#agent.destroy());
  }

  async call<T>(call: Call): Promise<T> {
    if (this.#pulse.silent) throw this.explain(undefined);
    const patience = new AbortController();
    const timer = call.signal || call.upload ? undefined : setTimeout(() => patience.abort(), PATIENCE_MS);
    try {
      const response = await this.#dial({ ...call, signal: call.signal ?? patience.signal });
      // We read the body ourselves, as the modem waits for ever on one that is cut off.
      return (call.reply ?? 'json') === 'json' ? JSON.parse((await text(response)).trim() || 'null') : (response as T);
    } catch (error) {
      throw call.signal?.aborted ? call.signal.reason : this.explain(error);
    } finally {
      clearTimeout(timer);
    }
  }

  explain(error: unknown): DogfoodError {
    if (error instanceof DogfoodError) return error;
    if (statusOf(error) !== undefined) return refusal(error);
    if (error instanceof SyntaxError) return unreachable(this.endpoint, new Error('what answers there is no engine'));
    const silent = this.#pulse.silent || errnoOf(error) === 'ABORT_ERR';
    return unreachable(this.endpoint, silent ? new Error('it does not answer') : error);
  }

  close(): void {
    this.#pulse.stop();
    this.#agent.destroy();
  }

  #dial({ method, path, query = {}, body = {}, upload, headers, reply, signal }: Call): Promise<Readable> {
    const request = {
      method,
      path: `${path}?`,
      options: { _query: query, _body: body },
      file: upload,
      headers: { ...headers },
      isStream: true,
      statusCodes: { 200: true, 201: true, 204: true, 304: true },
      abortSignal: signal,
    };
    // The modem's own hijack mode sends a chunked body, whose last bytes Podman passes on to stdin.
    const attach = reply === 'attach' && { hijack: true, file: Buffer.alloc(0) };
    return new Promise((resolve, reject) => {
      this.#modem.dial({ ...request, ...attach }, (error, result) =>
        error ? reject(error) : resolve(result as Readable),
      );
    });
  }
}
