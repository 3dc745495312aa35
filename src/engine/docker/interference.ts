// An exit code cannot tell `docker stop` from a subject that kills itself. The engine's events can.
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../../core/async/scope.js';
import { type Exit, wasKilled } from '../../core/host/process.js';
import { LineSplitter } from '../../core/text/lines.js';
import type { Client } from './api/client.js';
import { statusOf } from './api/failures.js';

/** The events follow the exit within moments, unless the engine is set to keep none. */
const LATE_MS = 5000;
/** A host that shuts down may kill a container's processes first, and its engine a moment later. */
const SHUTDOWN_MS = 3000;

export const STOPPED = 'someone else, or a shutdown of the engine, stopped the container';

interface EngineEvent {
  Action?: string;
  timeNano?: number;
}

/** What the engine says was done to a container, from one start to its end. */
export class Interference {
  /** The engine's time of that end. A later start must pass over the events up to it. */
  endedAt: number;
  readonly #over = new AbortController();
  readonly #died = new AbortController();
  /** Settles when the events stop coming. */
  readonly #followed: Promise<void>;
  readonly #restarted = new AbortController();
  #kills = 0;
  #paused = false;
  #engineLeft = false;

  constructor(client: Client, container: string, after = 0) {
    this.endedAt = after;
    // `since` brings the events that came before this request did, so the start need not wait for it.
    const options = { since: 1, filters: JSON.stringify({ container: [container] }), abortSignal: this.#over.signal };
    this.#followed = client.docker
      .getEvents(options)
      .then((events) => this.#follow(events as Readable))
      .catch((error: unknown) => {
        // A proxy that forbids the events says nothing about the container.
        this.#engineLeft = statusOf(error) === undefined && !this.#over.signal.aborted;
      });
  }

  /** Settles if someone restarts the container, for which Podman's `wait` does not return. */
  restart(): Promise<unknown> {
    return once(this.#restarted.signal, 'abort');
  }

  /** After the exit: what someone else did to end it, if anything. `ownKills` is how many signals we sent. */
  async describe(exit: Exit, ownKills: number): Promise<string | undefined> {
    await this.#listen(LATE_MS, this.#died.signal);
    if (this.#kills > ownKills || this.#restarted.signal.aborted) return STOPPED;
    if (this.#paused) return 'someone else paused the container';
    if (!wasKilled(exit) || ownKills > 0 || exit.outOfMemory) return undefined;
    await this.#listen(SHUTDOWN_MS);
    return this.#engineLeft ? 'the engine went away with the container' : undefined;
  }

  close(): void {
    this.#over.abort();
    this.#died.abort();
  }

  #listen(ms: number, signal = this.#over.signal): Promise<void> {
    return Promise.race([this.#followed, sleep(ms, undefined, { signal }).catch(ignore)]);
  }

  async #follow(events: Readable): Promise<void> {
    const lines = new LineSplitter();
    for await (const chunk of events) for (const line of lines.push(chunk)) this.#note(JSON.parse(line));
    this.#engineLeft = true;
  }

  #note({ Action, timeNano = 0 }: EngineEvent): void {
    if (timeNano <= this.endedAt || this.#died.signal.aborted) return;
    if (Action === 'kill') this.#kills++;
    if (Action === 'restart') this.#restarted.abort();
    if (Action === 'pause') this.#paused = true;
    if (Action !== 'die') return;
    this.endedAt = timeNano;
    this.#died.abort();
  }
}
