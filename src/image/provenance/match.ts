import { digestOf } from '../../core/digest.js';
import { printable } from '../../core/text/format.js';
import type { ImageInfo, Images } from '../../engine/images.js';
import type { Provenance } from '../../record/run/provenance.js';
import type { ImageRequest } from '../request.js';
import { differencesFrom } from './differences.js';
import { type Inputs, isOurs, LABEL, OCI, recordedInputs } from './labels.js';
import type { Revision } from './revision.js';
import { type BuildSource, inputsOf, withMoreBases } from './source.js';

export interface NamedImage {
  name: string;
  image: ImageInfo;
}

function identityFor(image: ImageInfo, source: BuildSource, request: ImageRequest): string {
  const assumed = source.bases.every((base) => base.image) ? undefined : recordedInputs(image);
  return digestOf(inputsOf(source, request, assumed));
}

/** The same Dockerfile, target and arguments lead a builder to the same bases, also to those that only it found. */
async function withRecordedBases(
  images: Images,
  image: ImageInfo,
  source: BuildSource,
  request: ImageRequest,
): Promise<BuildSource> {
  const recipeOf = ({ dockerfile, target, args }: Inputs): string => digestOf([dockerfile, target, args]);
  const was = isOurs(image) && recordedInputs(image);
  if (!was || recipeOf(was) !== recipeOf(inputsOf(source, request))) return source;
  return withMoreBases(images, source, Object.keys(was.bases));
}

export async function hasContentOf(
  images: Images,
  image: ImageInfo,
  read: BuildSource,
  request: ImageRequest,
): Promise<boolean> {
  const source = await withRecordedBases(images, image, read, request);
  return isOurs(image) && image.labels[LABEL.digest] === identityFor(image, source, request);
}

/** The record for an image that matches nothing. */
export function unmatched({ name, image }: NamedImage, revision: Revision): Provenance {
  return {
    source_commit: revision.name,
    source_kind: revision.kind,
    image_commit: image.labels[OCI.revision] || null,
    image: name,
    image_id: image.id,
    dirty: revision.dirty,
    built: false,
    provenance_ok: false,
    match: 'none',
    ready_image: false,
    source_digest: null,
    differences: [],
  };
}

/** Why somebody else's revision label cannot be taken for this source. */
function revisionDifferences(label: string | null, { commit, dirty }: Revision): string[] {
  if (!label) return [`the image has no label that says what it was built from, such as ${OCI.revision}`];
  if (!commit) return [`the image claims revision ${printable(label)}, and the source has no commit to compare with`];
  return [
    ...(label === commit ? [] : [`the image claims revision ${printable(label)}, and the source is at ${commit}`]),
    ...(dirty ? ['the source has uncommitted changes, which a revision label cannot describe'] : []),
  ];
}

/** An image that bears our digest matches by content or not at all. `read` is missing if there is no Dockerfile. */
export async function provenanceOf(
  images: Images,
  named: NamedImage,
  revision: Revision,
  read: BuildSource | undefined,
  request: ImageRequest,
): Promise<Provenance> {
  const { image } = named;
  const source = read && (await withRecordedBases(images, image, read, request));
  const record = { ...unmatched(named, revision), source_digest: source ? identityFor(image, source, request) : null };
  if (isOurs(image) && image.labels[LABEL.digest] === record.source_digest)
    return { ...record, match: 'content', provenance_ok: true };
  if (LABEL.digest in image.labels) {
    return { ...record, differences: request.masker.json(await differencesFrom(image, source, request)) };
  }
  const differences = revisionDifferences(record.image_commit, revision);
  return differences.length > 0 ? { ...record, differences } : { ...record, match: 'revision', provenance_ok: true };
}
