import type { Provenance } from './provenance.js';

// Apart from the schema, so that the command can start without loading zod.

/** Whether a run used an image that is not its source, which only --allow-stale permits. */
export function isStale(provenance: Provenance): boolean {
  return !provenance.provenance_ok && !provenance.ready_image;
}
