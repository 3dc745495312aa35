import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../core/files.js';
import { unlessAborted } from '../../core/pace.js';
import { ignore } from '../../core/scope.js';
import { type Baseline, baselineSchema } from '../../record/tests.js';

export interface Measured {
  baseline: Baseline;
  /** False for a result that another try might not give. */
  repeatable: boolean;
}

/** The baselines that this process is measuring now, by their file. */
const underWay = new Map<string, Promise<Measured>>();

function load(file: string): Baseline | undefined {
  try {
    return baselineSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}

function store(folder: string, file: string, baseline: Baseline): void {
  try {
    mkdirSync(folder, { recursive: true });
    writeAtomic(file, JSON.stringify(baseline));
  } catch {
    // A cache that cannot be written costs only time.
  }
}

/** Measures a baseline unless it is stored, or another run in this process is already at it. */
export async function cachedBaseline(
  { folder, key, signal }: { folder: string; key: string; signal: AbortSignal | undefined },
  measure: () => Promise<Measured>,
): Promise<{ baseline: Baseline; cached: boolean }> {
  const file = join(folder, `baseline-${key}.json`);
  for (let other = underWay.get(file); other; other = underWay.get(file)) {
    // The other run's failure or cancellation is its own.
    const shared = await unlessAborted(other.catch(ignore), signal);
    if (shared) return { baseline: shared.baseline, cached: true };
  }
  const stored = load(file);
  if (stored) return { baseline: stored, cached: true };
  const work = measure().finally(() => underWay.delete(file));
  underWay.set(file, work);
  const { baseline, repeatable } = await work;
  if (repeatable) store(folder, file, baseline);
  return { baseline, cached: false };
}
