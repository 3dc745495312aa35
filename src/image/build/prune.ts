import type { Images } from '../../engine/images.js';
import { isPushedTag } from '../../engine/reference.js';
import { isOurs } from '../provenance/labels.js';
import { isAbandonedDraft, isIdTag, ownRepository } from './tags.js';

export interface PruneOptions {
  /** The ids of the images that kept runs need. */
  keep: Set<string>;
  root: string;
  dryRun: boolean;
}

/** Removes the project's old images, and returns their tags. One that has any other name is in use, and stays. */
export async function pruneImages(images: Images, { keep, root, dryRun }: PruneOptions): Promise<string[]> {
  const repository = ownRepository(root);
  const removed: string[] = [];
  for (const id of await images.list({ repository })) {
    const image = await images.inspect(id);
    if (!image || keep.has(image.id)) continue;
    const isOld = isOurs(image) && image.tags.every((tag) => isIdTag(tag) || isPushedTag(tag));
    for (const tag of image.tags.filter((name) => name.startsWith(`${repository}:`) || isPushedTag(name))) {
      const isAbandoned = isAbandonedDraft(tag);
      if ((isOld || isAbandoned) && (dryRun || (await images.remove(tag)))) removed.push(tag);
    }
  }
  return removed;
}
