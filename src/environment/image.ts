import { dirname } from 'node:path';
import type { Environment } from '../config/environment.js';
import { DiskCache } from '../core/disk-cache.js';
import { brokenError } from '../core/errors.js';
import { formatDuration } from '../core/units.js';
import type { Images } from '../engine/images.js';
import type { ImageRequest } from '../image/request.js';
import { type ResolvedImage, resolveImage } from '../image/resolve.js';

/** Room for every fixture of a large suite. */
const REMEMBERED_NAMES = 2000;
/** Takes the place of a commit, so that git is not asked and no tag of the user's is moved. */
const REVISION = 'environment';

/** Trials that start together share one build or pull. */
const underway = new Map<string, Promise<ResolvedImage>>();

/** Like `resolveImage`, for an image that has no name of the user's. Finding the last one again takes one request. */
export function resolveUnnamed(images: Images, request: ImageRequest & { revision: string }): Promise<ResolvedImage> {
  const key = JSON.stringify([request.cacheFolder, request.root, request.config]);
  const resolve = async (): Promise<ResolvedImage> => {
    const names = new DiskCache<string>(request.cacheFolder, 'image-name', REMEMBERED_NAMES);
    const name = names.get(key);
    const found = await resolveImage(images, { ...request, name });
    if (found.provenance.image !== name) names.set(key, found.provenance.image);
    return found;
  };
  const resolving = underway.get(key) ?? resolve().finally(() => underway.delete(key));
  underway.set(key, resolving);
  return resolving;
}

function sourceOf({ source }: Environment, project: ImageRequest): Pick<ImageRequest, 'root' | 'config' | 'exclude'> {
  if ('image' in source) return { ...project, config: { use: source.image } };
  const { dockerfile, context, keepOut } = source;
  // From above the context, a .git in it counts by its content, like any other folder.
  return { root: dirname(context), config: { dockerfile, context }, exclude: [...project.exclude, ...keepOut] };
}

/** Builds or pulls a fixture's image, unless the engine has it. `project` is the request for the subject's. */
export async function environmentImage(
  images: Images,
  environment: Environment,
  project: ImageRequest,
): Promise<ResolvedImage> {
  const { buildTimeoutMs } = environment;
  const timeout = buildTimeoutMs === undefined ? undefined : AbortSignal.timeout(Math.min(buildTimeoutMs, 2 ** 31 - 1));
  const { root, config, exclude } = sourceOf(environment, project);
  try {
    return await resolveUnnamed(images, {
      ...{ ...project, root, config, exclude },
      build: 'auto',
      revision: REVISION,
      exportedFrom: project.exportedFrom ?? project.root,
      signal: AbortSignal.any([project.signal, timeout].filter((signal) => signal !== undefined)),
    });
  } catch (error) {
    if (!timeout?.aborted || project.signal?.aborted) throw error;
    const message = `its image was not ready within ${formatDuration(buildTimeoutMs ?? 0)}`;
    throw brokenError('build_timeout', message, 'Run again: the steps that finished are cached.');
  }
}
