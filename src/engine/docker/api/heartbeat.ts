import { ignore } from '../../../core/async/scope.js';

const BEAT_MS = 5000;
const MOST_MISSED_BEATS = 6;

/**
 * Tells a frozen engine from a busy one. A wait, a build or a transfer may rightly take hours,
 * so none of them can have a deadline; but a live engine always answers a ping.
 */
export class Heartbeat {
  readonly #timer: NodeJS.Timeout;
  /** Counted, not timed, so that our own suspension is not held against the engine. */
  #missed = 0;
  #asking = false;
  #silent = false;

  constructor(ping: () => Promise<unknown>, onSilence: () => void) {
    const beat = (): void => {
      if (!this.#asking) void this.#ask(ping);
      else if (++this.#missed === MOST_MISSED_BEATS) {
        this.#silent = true;
        onSilence();
      }
    };
    this.#timer = setInterval(beat, BEAT_MS).unref();
  }

  /** True from a long silence until the next answer. */
  get silent(): boolean {
    return this.#silent;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #ask(ping: () => Promise<unknown>): Promise<void> {
    this.#asking = true;
    this.#missed = 0;
    if (await ping().then(() => true, ignore)) this.#silent = false;
    this.#asking = false;
  }
}
