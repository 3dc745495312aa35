import type { Backend, Resource } from './types.js';

/** Removes the containers and volumes of some dead launchers, and returns them. */
export async function removeLeftovers(
  backend: Pick<Backend, 'listResources' | 'removeResources'>,
  isLeftOver: (resource: Resource) => boolean,
): Promise<Resource[]> {
  const list = async (): Promise<Resource[]> => (await backend.listResources()).filter(isLeftOver);
  const found = await list();
  try {
    await backend.removeResources(found);
    return found;
  } catch {
    // A container that a launcher asked for just before it died can appear after the listing, and hold a listed volume.
    const late = await list();
    await backend.removeResources(late);
    return [...found, ...late.filter(({ id }) => !found.some((one) => one.id === id))];
  }
}
