import type { Duplex } from 'node:stream';
import Dockerode from 'dockerode';
import { DogfoodError } from '../../../core/errors.js';
import type { Endpoint } from '../../types.js';
import { EngineAgent } from './connection.js';
import { refusal, statusOf, unreachable } from './failures.js';
import { Heartbeat } from './heartbeat.js';
import { bodyOf, type Request, replyTo, send } from './send.js';

/** A busy engine is slow, but a plain request that takes this long is stuck. */
const DEADLINE_MS = 90_000;

const noAnswer = (): Error => new Error('it does not answer');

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

/** dockerode, whose requests we send, with a deadline, a heartbeat and our errors. */
export class Client {
  readonly endpoint: Endpoint;
  readonly docker: Dockerode;
  readonly #agent: EngineAgent;
  readonly #heartbeat: Heartbeat;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.#agent = new EngineAgent(endpoint);
    const dial = (request: Request, done: (error: unknown, reply: unknown) => void): void =>
      void this.request(request).then(
        (reply) => done(null, reply),
        (error) => done(error, null),
      );
    this.docker = new Dockerode({ modem: { dial } } as Dockerode.DockerOptions);
    const ping = (): Promise<string> => replyTo(send(this.#agent, { method: 'GET', path: '/_ping' })).then(bodyOf);
    this.#heartbeat = new Heartbeat(ping, () => this.#agent.destroy());
  }

  /** Every method of `docker` ends here. An upload has no deadline, and a signal takes the place of it. */
  async request<T>(request: Request): Promise<T> {
    if (this.#heartbeat.silent) throw this.explain(undefined);
    const { abortSignal, file, isStream } = request;
    let timer: NodeJS.Timeout | undefined;
    try {
      const sent = send(this.#agent, request);
      if (!abortSignal && !file) timer = setTimeout(() => sent.destroy(noAnswer()), DEADLINE_MS);
      const reply = await replyTo(sent);
      return isStream ? (reply as T) : JSON.parse((await bodyOf(reply)).trim() || 'null');
    } catch (error) {
      throw abortSignal?.aborted ? abortSignal.reason : this.explain(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Takes over a request's connection. dockerode's attach sends a body, whose last bytes Podman passes on to stdin. */
  hijack(path: string, query: object, headers: Record<string, string> = {}): Promise<Duplex> {
    const request = { method: 'POST', path: `${path}?`, options: { _query: query }, headers };
    return this.request({ ...request, hijack: true, isStream: true });
  }

  explain(error: unknown): DogfoodError {
    if (error instanceof DogfoodError) return error;
    if (statusOf(error) !== undefined) return refusal(error);
    if (error instanceof SyntaxError) return unreachable(this.endpoint, new Error('what answers there is no engine'));
    return unreachable(this.endpoint, this.#heartbeat.silent ? noAnswer() : error);
  }

  close(): void {
    this.#heartbeat.stop();
    this.#agent.destroy();
  }
}
