import { setTimeout } from 'node:timers/promises';
import { entryOf, type Retry } from '../../core/reasons.js';
import { formatDuration } from '../../core/text/units.js';
import type { Note } from '../../record/common.js';
import type { RunRecord } from '../../record/run/run.js';

const PAUSES_MS = [2, 4, 8, 16, 32, 64].map((seconds) => seconds * 1000);
const LONGEST_PAUSE_MS = 300_000;

export interface Clock {
  now(): number;
  /** Rejects when the signal fires. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

const REAL_CLOCK: Clock = {
  now: () => performance.now(),
  sleep: (ms, signal) => setTimeout(ms, undefined, { signal }),
};

type Ended = Pick<RunRecord, 'verdict' | 'reasons' | 'usage'>;

/** What a suite does after a run. Only an error is ever tried again. */
export function retryOf({ verdict, reasons: [cause] }: Ended): Retry {
  return verdict === 'error' && cause ? entryOf(cause).retry : 'no';
}

/** Holds back all of a suite's workers while the provider or the engine is down, and says when to give up. */
export class Backoff {
  /** Why no more trials should start. */
  stopped: Note | undefined;
  readonly #warn: (note: Note) => void;
  readonly #clock: Clock;
  #until = 0;
  #pausesInARow = 0;

  constructor(warn: (note: Note) => void, clock = REAL_CLOCK) {
    this.#warn = warn;
    this.#clock = clock;
  }

  /** Waits out any pause. Returns the time at which the trial starts. */
  async wait(signal: AbortSignal): Promise<number> {
    const clock = this.#clock;
    while (!this.stopped && clock.now() < this.#until) await clock.sleep(this.#until - clock.now(), signal);
    return clock.now();
  }

  /** Takes each run as it ends. One that began before the last pause ended neither lengthens nor resets the pauses. */
  observe(run: Ended, startedAt: number): void {
    const [cause] = run.reasons;
    const isNews = startedAt >= this.#until;
    if (cause && retryOf(run) === 'stop') this.#stop(cause, cause.message);
    else if (cause && retryOf(run) === 'later') this.#pause(cause, run.usage?.retry_after_ms ?? 0, isNews);
    else if (isNews && run.verdict !== 'error') this.#pausesInARow = 0;
  }

  /** Pauses for as long as `probe` names a fault, or until it is time to give up. */
  async outlast(probe: () => Promise<Note | undefined>, signal: AbortSignal): Promise<void> {
    while (!this.stopped) {
      const askedAt = await this.wait(signal);
      const fault = await probe();
      if (!fault) return;
      this.#pause(fault, 0, askedAt >= this.#until);
    }
  }

  #pause(cause: Note, askedMs: number, isNews: boolean): void {
    const ownMs = isNews ? PAUSES_MS[this.#pausesInARow++] : 0;
    const ms = Math.max(askedMs, ownMs ?? 0);
    if (ownMs === undefined) this.#stop(cause, `after ${PAUSES_MS.length} pauses, still: ${cause.message}`);
    if (ms > LONGEST_PAUSE_MS) this.#stop(cause, `asked to wait ${formatDuration(ms)}: ${cause.message}`);
    const before = this.#until;
    if (this.stopped || ms === 0) return;
    this.#until = Math.max(before, this.#clock.now() + ms);
    // Workers that meet the same outage each extend the pause a little. Only the first warns.
    if (this.#until - before < 1000) return;
    this.#warn({ code: 'backing_off', message: `no trial starts for ${formatDuration(ms)}: ${cause.message}` });
  }

  #stop({ code }: Note, message: string): void {
    this.stopped ??= { code, message, hint: 'Resume the suite once that is mended.' };
  }
}
