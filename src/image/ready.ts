import { ignore } from '../core/async/scope.js';
import { digestOf } from '../core/digest.js';
import { usageError } from '../core/errors.js';
import type { ImageInfo, Images } from '../engine/images.js';
import { archOf, fits } from '../engine/platform.js';
import { idTag } from './build/tags.js';
import { LABEL } from './provenance/labels.js';
import type { ImageRequest } from './request.js';

/** On the containerd store, an id is a registry's digest. It may stand for several platforms, and the engine runs its own. */
function mayHaveSeveral({ id, registryDigests }: ImageInfo): boolean {
  return registryDigests.some((name) => name.endsWith(`@${id}`));
}

/** One platform of an image, under an id of its own. */
async function copyFor(
  images: Images,
  { name, image, platform }: { name: string; image: ImageInfo; platform: string },
  request: ImageRequest,
): Promise<ImageInfo | undefined> {
  const digest = digestOf([image.id, platform]);
  const tag = idTag(request, digest);
  const spec = { tag, platform, labels: { [LABEL.copies]: digest }, signal: request.signal };
  const dockerfile = { text: Buffer.from(`FROM ${name}\n`) };
  const copy =
    (await images.inspect(tag)) ?? (await images.build({ ...spec, dockerfile, files: [], wouldCopy: () => false }));
  // Where an image has only one platform, a builder takes that for any.
  return fits(image, platform) || copy.layers.join() !== image.layers.join() ? copy : undefined;
}

/** An image that somebody else made, for the wanted platform. It is pulled if the engine lacks it. */
export async function readyImage(images: Images, name: string, request: ImageRequest): Promise<ImageInfo> {
  const { onProgress, signal } = request;
  const [wanted, present] = await Promise.all([images.wantedPlatform(), images.inspect(name)]);
  const fitting = async (image: ImageInfo): Promise<ImageInfo | undefined> => {
    const platform = wanted ?? image.platform;
    // A copy would set off the image's ONBUILD instructions.
    const mayCopy = mayHaveSeveral(image) && image.triggers.length === 0;
    if (mayCopy && archOf(platform) !== (await images.describeBuilder()).arch)
      return copyFor(images, { name, image, platform }, request);
    return fits(image, platform) ? image : undefined;
  };
  const found =
    (present && (await fitting(present).catch(ignore))) ??
    (await fitting(await images.pull(name, { platform: wanted, onProgress, signal })));
  if (found) return found;
  throw usageError('no_image', `${name} is not made for ${wanted}`, 'Name a platform that it has with --platform.');
}
