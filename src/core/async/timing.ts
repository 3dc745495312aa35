import { setImmediate } from 'node:timers/promises';
import { runInThisContext } from 'node:vm';
import { errnoOf } from '../errors.js';

const WORK = Symbol.for('dogfood.work');
/** Each step of a request to the engine waits for one, and a container's start has about twenty steps. */
const SLICE_MS = 1;

/** In milliseconds. The first use of `performance` would load nine of Node's modules. */
const now = (): number => process.uptime() * 1000;

/**
 * Synchronous file calls are several times faster than their promises, but hold up signals and other runs.
 * A long loop of them does `if (slice.expired) await slice.yield()`.
 */
export class TimeSlice {
  readonly #signal: AbortSignal | undefined;
  #since = now();

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  get expired(): boolean {
    return now() - this.#since > SLICE_MS;
  }

  async yield(): Promise<void> {
    await setImmediate();
    this.#signal?.throwIfAborted();
    this.#since = now();
  }
}

/** Stops waiting, with the signal's reason, when the signal fires. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
  });
}

export function stopwatch(): () => number {
  const start = now();
  return () => Math.round(now() - start);
}

/** Cuts off synchronous work, such as a stranger's pattern that backtracks for ever, and then gives undefined. */
export function withinTime<T>(ms: number, work: () => T): T | undefined {
  // Only a script can have a time limit. It finds the work in a global, as a new context takes milliseconds to make.
  Reflect.set(globalThis, WORK, work);
  try {
    return runInThisContext(`globalThis[Symbol.for('${WORK.description}')]()`, { timeout: ms });
  } catch (error) {
    if (errnoOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  } finally {
    Reflect.deleteProperty(globalThis, WORK);
  }
}
