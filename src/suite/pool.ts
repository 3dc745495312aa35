/** Work that stops when its signal fires. With `later`, it asks to be done again after the rest. */
export type Job = (signal: AbortSignal) => Promise<'later' | undefined>;

/**
 * Does jobs in order, `width` at a time. A signal, or a job that throws, stops the active ones and starts no more.
 * Returns why it stopped, once they have all ended.
 */
export async function runPool(jobs: readonly Job[], width: number, signal?: AbortSignal): Promise<unknown> {
  // Each job has a signal of its own, so that nothing which it hangs on one outlives it.
  const active = new Set<AbortController>();
  let stopped: { why: unknown } | undefined;
  const stop = (why: unknown): void => {
    stopped ??= { why };
    for (const controller of active) controller.abort(stopped.why);
  };
  const queue = [...jobs];
  async function work(): Promise<void> {
    for (let job = queue.shift(); job && !stopped; job = queue.shift()) {
      const controller = new AbortController();
      active.add(controller);
      if ((await job(controller.signal).catch(stop)) === 'later') queue.push(job);
      active.delete(controller);
    }
  }
  const onAbort = (): void => stop(signal?.reason);
  if (signal?.aborted) onAbort();
  signal?.addEventListener('abort', onAbort);
  await Promise.all(Array.from({ length: Math.min(width, jobs.length) }, work));
  signal?.removeEventListener('abort', onAbort);
  return stopped?.why;
}
