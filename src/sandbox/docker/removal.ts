import type { Engine, Resource } from '../../engine/types.js';

/** Containers go together, as one may be waiting for another that shares its network; then the volumes they held. */
export async function removeAll(engine: Engine, resources: Pick<Resource, 'kind' | 'id'>[]): Promise<void> {
  for (const kind of ['container', 'volume']) {
    await Promise.all(resources.filter((one) => one.kind === kind).map((one) => engine.remove(one)));
  }
}
