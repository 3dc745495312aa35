import type { Provenance } from './provenance.js';
import type { RunRecord } from './run.js';

// Apart from the schema, so that the command can start without loading zod.

/** Whether a run used an image that is not its source, which only --allow-stale permits. */
export function isStale(provenance: Provenance): boolean {
  return !provenance.provenance_ok && !provenance.ready_image;
}

/** Whether `--remove` must leave a run: it is to be resumed, or it holds work that is nowhere else. */
export function mustBeKept({ signal, finished_at, conflicts, fixture }: RunRecord): boolean {
  return signal !== undefined || conflicts !== undefined || (fixture.in_place && finished_at === null);
}
