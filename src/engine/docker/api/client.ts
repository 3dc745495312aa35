import { type Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import Dockerode from 'dockerode';
import { DogfoodError, errnoOf } from '../../../core/errors.js';
import type { Endpoint } from '../../types.js';
import { EngineAgent } from './connection.js';
import { refusal, statusOf, unreachable } from './failures.js';
import { Heartbeat } from './heartbeat.js';

/** A busy engine is slow, but a plain request that takes this long is stuck. */
const DEADLINE_MS = 90_000;
/** The same for every request, so that the modem adds no guess of its own to the engine's words. */
const SUCCESS = { 200: true, 201: true, 204: true, 304: true };

type Request = Parameters<Dockerode['modem']['dial']>[0];

/** For a request that may rightly take any time. */
export function noDeadline(): AbortSignal {
  return new AbortController().signal;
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
function dockerodeFor(agent: EngineAgent): Dockerode {
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    const options = { protocol: 'http', host: 'docker', port: 80, pathPrefix: '/', agent } as const;
    return new Dockerode(options);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

/** dockerode, with a deadline, a heartbeat and our errors added to every request that it makes. */
export class Client {
  readonly endpoint: Endpoint;
  readonly docker: Dockerode;
  readonly #agent: EngineAgent;
  readonly #heartbeat: Heartbeat;
  readonly #open: (request: Request) => Promise<Readable>;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.#agent = new EngineAgent(endpoint);
    this.docker = dockerodeFor(this.#agent);
    const { modem } = this.docker;
    const dial = promisify(modem.dial.bind(modem));
    this.#open = (request) => dial({ ...request, isStream: true, statusCodes: SUCCESS }) as Promise<Readable>;
    modem.dial = (request, done) => {
      this.request<object>(request)
        .then((reply) => done?.(null, reply))
        .catch((error) => done?.(error, null));
    };
    const ping = (): Promise<string> => this.#open({ method: 'GET', path: '/_ping' }).then(text);
    this.#heartbeat = new Heartbeat(ping, () => this.#agent.destroy());
  }

  /** Every method of `docker` ends here. An upload has no deadline, and a signal takes the place of it. */
  async request<T>(request: Request): Promise<T> {
    if (this.#heartbeat.silent) throw this.explain(undefined);
    const { abortSignal, file, isStream } = request;
    const deadline = new AbortController();
    const timer = abortSignal || file instanceof Readable ? undefined : setTimeout(() => deadline.abort(), DEADLINE_MS);
    try {
      const response = await this.#open({ ...request, abortSignal: abortSignal ?? deadline.signal });
      // We read the body ourselves, as the modem waits for ever on one that is cut off.
      return isStream ? (response as T) : JSON.parse((await text(response)).trim() || 'null');
    } catch (error) {
      throw abortSignal?.aborted ? abortSignal.reason : this.explain(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Takes over a request's connection. dockerode's attach sends a body, whose last bytes Podman passes on to stdin. */
  hijack(path: string, query: object, headers: Record<string, string> = {}): Promise<Duplex> {
    const request = { method: 'POST', path: `${path}?`, options: { _query: query }, headers };
    return this.request({ ...request, hijack: true, isStream: true, file: Buffer.alloc(0) });
  }

  explain(error: unknown): DogfoodError {
    if (error instanceof DogfoodError) return error;
    if (statusOf(error) !== undefined) return refusal(error);
    if (error instanceof SyntaxError) return unreachable(this.endpoint, new Error('what answers there is no engine'));
    const silent = this.#heartbeat.silent || errnoOf(error) === 'ABORT_ERR';
    return unreachable(this.endpoint, silent ? new Error('it does not answer') : error);
  }

  close(): void {
    this.#heartbeat.stop();
    this.#agent.destroy();
  }
}
