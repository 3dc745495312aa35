import { ignore, type Scope, withScope } from '../../core/async/scope.js';
import { brokenError } from '../../core/errors.js';
import type { BuildSpec, ImageInfo, Images, Labels } from '../../engine/images.js';
import { parseReference } from '../../engine/reference.js';
import { manifestDigest } from '../context/manifest.js';
import { ContextUpload } from '../context/upload.js';
import { filesLabel } from '../provenance/differences.js';
import { inputLabels, isOurs, OCI, withSealLabel } from '../provenance/labels.js';
import { remoteOf, revisionOf } from '../provenance/revision.js';
import { type BuildSource, type FoundBase, inputsOf } from '../provenance/source.js';
import type { ImageRequest } from '../request.js';
import { correctedBases, parentOf, platformOf } from './bases.js';
import { mirrorArgs } from './credentials.js';
import { idTag, newDraftTag } from './tags.js';

type UntaggedSpec = Omit<BuildSpec, 'tag'>;

/** A tag that lasts as long as the scope. */
function draftTag(images: Images, request: ImageRequest, scope: Scope): string {
  const tag = newDraftTag(request);
  scope.defer(() => images.remove(tag).catch(ignore));
  return tag;
}

/** Building on top of an image would set off its ONBUILD instructions. Such a one is built again, from cache. */
export function hasTriggers({ stages }: BuildSource): boolean {
  return stages.flat().some(({ keyword }) => keyword === 'ONBUILD');
}

/** A build that changes nothing but labels. */
function onTopOf(tag: string, { platform }: ImageInfo): UntaggedSpec {
  return {
    files: [],
    dockerfile: { text: Buffer.from(`FROM --platform=${platform} ${tag}\n`) },
    wouldCopy: () => false,
  };
}

async function applyLabels(
  images: Images,
  image: ImageInfo,
  untagged: UntaggedSpec,
  labels: Labels,
  request: ImageRequest,
): Promise<ImageInfo> {
  return withScope(async (scope) => {
    const tag = draftTag(images, request, scope);
    const spec = { ...untagged, tag, onProgress: undefined, signal: request.signal };
    const sealedOver = (present: Labels): Promise<ImageInfo> =>
      images.build({ ...spec, labels: withSealLabel({ ...image, labels: present }, labels) });
    const first = await sealedOver(image.labels);
    // Podman adds a label of its own, which an image lacks if its Dockerfile is only a FROM.
    const labelled = isOurs(first) ? first : await sealedOver(first.labels);
    if (!isOurs(labelled)) {
      const message = 'the engine changed the layers or settings of the image while labelling it';
      throw brokenError('label_failed', message, 'Try again, and report this with the output of `dogfood doctor`.');
    }
    const kept = idTag(request, labelled.id);
    await images.tag(labelled.id, kept);
    // The draft's tag goes with this scope, so nobody may build on it.
    return { ...labelled, tags: [kept] };
  });
}

/** A label that we have no value for is blanked if a base set it, since it would describe the base. */
async function standardLabels(
  image: ImageInfo,
  { revision }: BuildSource,
  request: ImageRequest,
  parent?: FoundBase,
): Promise<Labels> {
  const pulled = parent && (parent.reference.includes('@') ? parent.reference : parent.image?.registryDigests[0]);
  const values = {
    [OCI.revision]: revision.name,
    [OCI.source]: request.masker.json(await remoteOf(request, revision)),
    [OCI.baseName]: parent?.reference,
    [OCI.baseDigest]: pulled && parseReference(pulled).digest,
  };
  const isInherited = (key: string): boolean => key in image.labels && image.labels[key] === parent?.image?.labels[key];
  const entries = Object.entries(values).filter(([key, value]) => value || isInherited(key));
  return Object.fromEntries(entries.map(([key, value]) => [key, value ?? '']));
}

/** The same image under the source's revision. What it says of its base stays. */
export function relabel(
  images: Images,
  image: ImageInfo,
  source: BuildSource,
  request: ImageRequest,
): Promise<ImageInfo> {
  return withScope(async (scope) => {
    const tag = draftTag(images, request, scope);
    await images.tag(image.id, tag);
    return applyLabels(images, image, onTopOf(tag, image), await standardLabels(image, source, request), request);
  });
}

function specFor({ layout, args }: BuildSource, upload: ContextUpload, request: ImageRequest): UntaggedSpec {
  const { config, credentials, onProgress, signal } = request;
  const dockerfile = { text: layout.dockerfileText, path: upload.dockerfilePath };
  const wouldCopy = (path: string): boolean => upload.wouldCopy(path);
  return {
    folder: layout.context,
    files: upload.files,
    dockerfile,
    wouldCopy,
    args: { ...args, ...mirrorArgs(request) },
    target: config.target,
    credentials,
    onProgress,
    signal,
  };
}

/** The source as it really went in, which an edit may have made another than the one we read. */
async function asBuilt(source: BuildSource, { manifest }: ContextUpload, request: ImageRequest): Promise<BuildSource> {
  const { layout, context } = source;
  const digest = manifestDigest(manifest);
  if (digest === context.digest) return source;
  const revision = await revisionOf(request, [layout.context, layout.dockerfile]);
  return { ...source, revision, context: { ...context, digest, manifest: async () => manifest } };
}

/** Builds, and then labels the result in a second step: the seal covers layers that exist only after the first. */
export function buildImage(
  images: Images,
  planned: BuildSource,
  request: ImageRequest,
): Promise<{ image: ImageInfo; source: BuildSource }> {
  return withScope(async (scope) => {
    const upload = await ContextUpload.of(planned, request);
    const untagged = { ...specFor(planned, upload, request), platform: await platformOf(images, planned) };
    request.onProgress?.(`sending ${upload.summary()}`);
    const tag = draftTag(images, request, scope);
    const draft = await images.build({ ...untagged, tag });
    const corrected = await correctedBases(images, planned, draft.usedBases, request);
    if (corrected) return buildImage(images, corrected, request);
    const source = await asBuilt(planned, upload, request);
    const inputs = inputsOf(source, request);
    const labels = {
      ...(await standardLabels(draft, source, request, parentOf(draft, source, draft.usedBases))),
      ...inputLabels(inputs),
      ...filesLabel(upload.manifest, inputs, request),
    };
    const again = hasTriggers(source) ? untagged : onTopOf(tag, draft);
    return { image: await applyLabels(images, draft, again, labels, request), source };
  });
}
