import { inBackground } from '../core/async/scope.js';
import { trustError, usageError } from '../core/errors.js';
import { listSome } from '../core/text/format.js';
import type { ImageInfo, Images } from '../engine/images.js';
import type { Note } from '../record/common.js';
import type { Provenance } from '../record/run/provenance.js';
import { provideImage } from './build/provide.js';
import { refuseCopiedSecrets, refuseSecrets } from './build/secrets.js';
import { chosenName, defaultName, fallbackName } from './build/tags.js';
import { findLayout, noDockerfile } from './context/layout.js';
import { type ReadableContext, readableContext } from './context/readable.js';
import { masked } from './masked.js';
import { isOurs, OCI } from './provenance/labels.js';
import { hasContentOf, type NamedImage, provenanceOf, unmatched } from './provenance/match.js';
import { revisionOf } from './provenance/revision.js';
import { readSource } from './provenance/source.js';
import { readyImage } from './ready.js';
import type { ImageRequest } from './request.js';

export type { ImageRequest };

export interface ResolvedImage {
  image: ImageInfo;
  provenance: Provenance;
  warnings: Note[];
  /** If the image is a build of this very source. */
  context?: ReadableContext | undefined;
}

/** The image that the request's name stands for now. */
async function findNamed(images: Images, request: ImageRequest): Promise<NamedImage | undefined> {
  const chosen = chosenName(request);
  const name = chosen ?? defaultName(request.root);
  const image = await images.inspect(name);
  if (!image) return undefined;
  const fallback = chosen || isOurs(image) ? undefined : await images.inspect(fallbackName(request.root));
  return fallback ? { name: fallbackName(request.root), image: fallback } : { name, image };
}

function noImage(request: ImageRequest): Error {
  const name = chosenName(request) ?? defaultName(request.root);
  const hint = request.config.use
    ? `Fetch it with \`docker pull ${name}\`.`
    : 'Build it with `dogfood build`, bring it in with `docker load`, or name another with --image.';
  return usageError('no_image', `the engine has no image ${name}`, hint);
}

/** `[image] use`: an image with no source to match. */
async function useReady(images: Images, request: ImageRequest, name: string): Promise<ResolvedImage> {
  const asked = inBackground(revisionOf(request, []));
  const image = await readyImage(images, name, request);
  return { image, provenance: { ...unmatched({ name, image }, await asked), ready_image: true }, warnings: [] };
}

async function checkExisting(images: Images, request: ImageRequest): Promise<ResolvedImage> {
  const layout = request.config.use ? undefined : findLayout(request);
  const finding = inBackground(findNamed(images, request));
  const source = layout && (await readSource(images, request, layout));
  const revision = source?.revision ?? (await revisionOf(request, []));
  const named = await finding;
  if (!named) throw noImage(request);
  const provenance = request.config.use
    ? { ...unmatched(named, revision), ready_image: true }
    : await provenanceOf(images, named, revision, source, request);
  const context = source && provenance.match === 'content' ? readableContext(source, request) : undefined;
  return { image: named.image, provenance, warnings: revision.warnings, context };
}

async function useExisting(images: Images, request: ImageRequest): Promise<ResolvedImage> {
  const resolved = await checkExisting(images, request);
  const { provenance_ok, image, differences } = resolved.provenance;
  if (provenance_ok) return resolved;
  const message = `${image} is not a build of this source: ${listSome(differences)}`;
  if (!request.allowStale) {
    throw trustError(
      'stale_image',
      message,
      'Leave out --no-build to build it, or add --allow-stale to run it anyway.',
    );
  }
  return { ...resolved, warnings: [...resolved.warnings, { code: 'stale_image', message }] };
}

async function buildIfNeeded(images: Images, request: ImageRequest): Promise<ResolvedImage> {
  const layout = findLayout(request);
  if (!layout) throw noDockerfile(request);
  const finding = inBackground(findNamed(images, request));
  const read = await readSource(images, request, layout);
  refuseSecrets(read, request.masker);
  const named = await finding;
  const isCurrent =
    request.build === 'auto' &&
    named?.image.labels[OCI.revision] === read.revision.name &&
    (await hasContentOf(images, named.image, read, request));
  const { source, built, warnings, ...result } = isCurrent
    ? { ...named, source: read, built: false, warnings: [] }
    : await provideImage(images, read, named?.image, request);
  const provenance = { ...(await provenanceOf(images, result, source.revision, source, request)), built };
  const context = readableContext(source, request);
  return { image: result.image, provenance, warnings: [...source.revision.warnings, ...warnings], context };
}

/** The image to run, built if need be, and how it stands to the source. Start it by its id: a tag can move. */
export function resolveImage(images: Images, request: ImageRequest): Promise<ResolvedImage> {
  const { name, config, build } = request;
  return masked(request, async (safe) => {
    if (config.use) return useReady(images, safe, name ?? config.use);
    const resolved = await (build === 'never' ? useExisting(images, safe) : buildIfNeeded(images, safe));
    await refuseCopiedSecrets(resolved, safe);
    return resolved;
  });
}

/** Says whether the named image is this source. It never builds, pulls or tags. */
export async function checkProvenance(images: Images, request: ImageRequest): Promise<Provenance> {
  return (await masked(request, (safe) => checkExisting(images, safe))).provenance;
}
