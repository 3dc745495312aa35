type Release = () => unknown;

/** Holds the releases of resources, and runs them in reverse order. */
export class Scope {
  readonly #releases: Release[] = [];

  defer(release: Release): void {
    this.#releases.push(release);
  }

  /** Runs every release, even after one fails, and then throws the first failure. */
  async close(): Promise<void> {
    const failures: unknown[] = [];
    for (let release = this.#releases.pop(); release; release = this.#releases.pop()) {
      try {
        await release();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Closes the scope on every path. A clean-up error never hides the error of the work itself. */
export async function withScope<T>(work: (scope: Scope) => Promise<T>): Promise<T> {
  const scope = new Scope();
  let result: T;
  try {
    result = await work(scope);
  } catch (error) {
    await scope.close().catch(ignore);
    throw error;
  }
  await scope.close();
  return result;
}

/**
 * Calls the listener if the signal has fired, or fires before the scope closes. `addEventListener` has an option for
 * that, but Node 20 forgets it when several listeners use it, and each would then hold a whole run in memory.
 */
export function onAbort(scope: Scope, signal: AbortSignal | undefined, listener: () => void): void {
  if (signal?.aborted) listener();
  signal?.addEventListener('abort', listener);
  scope.defer(() => signal?.removeEventListener('abort', listener));
}

export function ignore(): undefined {
  return undefined;
}

/** For work that is started now and awaited later: its failure must not count as unhandled meanwhile. */
export function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(ignore);
  return work;
}
