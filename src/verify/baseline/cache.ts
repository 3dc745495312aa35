import { ignore } from '../../core/async/scope.js';
import { unlessAborted } from '../../core/async/timing.js';
import { DiskCache } from '../../core/disk/cache.js';
import type { Baseline } from '../../record/run/tests.js';

export interface MeasuredBaseline {
  baseline: Baseline;
  /** False for a result that another try might not give. */
  repeatable: boolean;
}

/** Room for a large suite on several images. */
const CAPACITY = 4000;

/** The baselines that this process is measuring now. */
const underWay = new Map<string, Promise<MeasuredBaseline>>();

/** Measures a baseline unless it is stored, or another run in this process is already at it. */
export async function cachedBaseline(
  { folder, key, signal }: { folder: string; key: string; signal: AbortSignal | undefined },
  measure: () => Promise<MeasuredBaseline>,
): Promise<{ baseline: Baseline; cached: boolean }> {
  const id = `${folder}/${key}`;
  for (let other = underWay.get(id); other; other = underWay.get(id)) {
    // The other run's failure, cancellation or bad luck is its own.
    const shared = await unlessAborted(other.catch(ignore), signal);
    if (shared?.repeatable) return { baseline: shared.baseline, cached: true };
    if (shared) return { baseline: (await measure()).baseline, cached: false };
  }
  const cache = new DiskCache<Baseline>(folder, 'baseline', CAPACITY);
  const stored = cache.get(key);
  if (stored) return { baseline: stored, cached: true };
  const work = measure().finally(() => underWay.delete(id));
  underWay.set(id, work);
  const { baseline, repeatable } = await work;
  if (repeatable) cache.set(key, baseline);
  return { baseline, cached: false };
}
