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

export function ignore(): undefined {
  return undefined;
}

/** For work that is started now and awaited later: its failure must not count as unhandled meanwhile. */
export function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(ignore);
  return work;
}
