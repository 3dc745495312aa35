import { digestOf } from '../../core/digest.js';
import { errnoOf, usageError } from '../../core/errors.js';
import type { ImageInfo, Images } from '../../engine/images.js';
import type { Note } from '../../record/common.js';
import { findLayout } from '../context/layout.js';
import { isOurs, LABEL, OCI } from '../provenance/labels.js';
import { hasContentOf, type NamedImage } from '../provenance/match.js';
import { type BuildSource, inputsOf, readSource } from '../provenance/source.js';
import type { ImageRequest } from '../request.js';
import { withBases } from './bases.js';
import { buildImage, hasTriggers, relabel } from './build.js';
import { withCredentials } from './credentials.js';
import { chosenName, defaultName, fallbackName, idTag, replacedTag } from './tags.js';
import { buildWarnings } from './warnings.js';

const BUILD_ATTEMPTS = 3;

interface BuildResult {
  image: ImageInfo;
  source: BuildSource;
  built: boolean;
}

export type ProvidedImage = BuildResult & NamedImage & { warnings: Note[] };

/** An image of this source, by preference one that already has its revision. */
async function findBuilt(images: Images, source: BuildSource, request: ImageRequest): Promise<ImageInfo | undefined> {
  let found: ImageInfo | undefined;
  for (const id of await images.list({ label: `${LABEL.digest}=${digestOf(inputsOf(source, request))}` })) {
    const image = await images.inspect(id);
    if (!image || !(await hasContentOf(images, image, source, request))) continue;
    if (image.labels[OCI.revision] === source.revision.name) return image;
    found ??= image;
  }
  return found;
}

async function build(images: Images, source: BuildSource, request: ImageRequest, attempt = 1): Promise<BuildResult> {
  try {
    return { ...(await buildImage(images, source, request)), built: true };
  } catch (error) {
    if (errnoOf(error) !== 'file_changed' || attempt === BUILD_ATTEMPTS) throw error;
    const again = await readSource(images, { ...request, context: undefined }, findLayout(request) ?? source.layout);
    return build(images, await withBases(images, again, request), request, attempt + 1);
  }
}

/** Does the least that gives an image of this source: nothing, new labels, or a build. */
async function reuseOrBuild(
  images: Images,
  read: BuildSource,
  current: ImageInfo | undefined,
  request: ImageRequest,
): Promise<BuildResult> {
  const mayReuse = request.build !== 'always';
  const matching = mayReuse && current && (await hasContentOf(images, current, read, request)) ? current : undefined;
  const source = matching ? read : await withBases(images, read, request);
  const found = (mayReuse && (await findBuilt(images, source, request))) || matching;
  if (found?.labels[OCI.revision] === source.revision.name) {
    await images.tag(found.id, idTag(request, found.id));
    return { image: found, source, built: false };
  }
  if (found && !hasTriggers(source))
    return { image: await relabel(images, found, source, request), source, built: false };
  const complete = await withBases(images, source, request);
  return withCredentials(complete, request, (granted) => build(images, complete, granted));
}

/** An image that loses its only name would be removed by the engine, at once or by its next prune. */
async function keepReplaced(images: Images, { name, image }: NamedImage, request: ImageRequest): Promise<Note> {
  const kept = replacedTag(request.root, image.id);
  await images.tag(image.id, kept);
  const message = `${name} now names this project's build. The image that had the name, which dogfood did not build, is kept as ${kept}`;
  const hint = `Give the name back with \`docker tag ${kept} ${name}\`. To run an image as it is, add --no-build, or set use under [image].`;
  return { code: 'name_moved', message, hint };
}

/** The name to give the image. We move only a tag that we made, or that the user named for this build. */
async function nameFor(
  images: Images,
  image: ImageInfo,
  request: ImageRequest,
): Promise<{ name: string; warnings: Note[] }> {
  if (request.revision) return { name: idTag(request, image.id), warnings: [] };
  const chosen = chosenName(request);
  const name = chosen ?? defaultName(request.root);
  const holder = await images.inspect(name);
  if (!holder || isOurs(holder)) return { name, warnings: [] };
  if (chosen) return { name, warnings: [await keepReplaced(images, { name, image: holder }, request)] };
  const message = `${name} is an image that dogfood did not build, so it keeps its name`;
  const hint = 'Choose a name with --image, or with name under [image].';
  return { name: fallbackName(request.root), warnings: [{ code: 'name_taken', message, hint }] };
}

/** For when the named image, `current`, will not do as it is. */
export async function provideImage(
  images: Images,
  source: BuildSource,
  current: ImageInfo | undefined,
  request: ImageRequest,
): Promise<ProvidedImage> {
  const chosen = chosenName(request);
  if (!request.revision && chosen && /@|^(sha256:)?[\da-f]{64}$/.test(chosen)) {
    const hint = 'Name a tag to build, or add --no-build to run that very image.';
    throw usageError('bad_image_name', `${chosen} names one fixed image, so a build cannot take that name`, hint);
  }
  const made = await reuseOrBuild(images, source, current, request);
  const { name, warnings } = await nameFor(images, made.image, request);
  await images.tag(made.image.id, name);
  return { ...made, name, warnings: [...warnings, ...(made.built ? buildWarnings(made.source) : [])] };
}
