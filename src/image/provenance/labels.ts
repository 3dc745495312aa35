import * as z from 'zod';
import { digestOf } from '../../core/digest.js';
import type { ImageInfo, Labels } from '../../engine/images.js';

export const OCI = {
  revision: 'org.opencontainers.image.revision',
  source: 'org.opencontainers.image.source',
  baseName: 'org.opencontainers.image.base.name',
  baseDigest: 'org.opencontainers.image.base.digest',
} as const;

export const LABEL = {
  /** The identity: the digest of the inputs. */
  digest: 'dogfood.source.digest',
  inputs: 'dogfood.source.inputs',
  files: 'dogfood.source.files',
  /** Ties the other labels to the layers and settings that we built, since a child image inherits them all. */
  seal: 'dogfood.seal',
  /** Marks an image that we made of another, by adding a task's files or by taking one of its platforms. */
  copies: 'dogfood.copies',
} as const;

const digests = z.record(z.string(), z.string());
const inputsSchema = z.object({
  context: z.string(),
  dockerfile: z.string(),
  target: z.string().nullable(),
  args: digests,
  bases: digests,
  /** The commit, if `.git` went in. */
  git: z.string().nullable(),
});

/** What went into a build, each part as a digest. */
export type Inputs = z.infer<typeof inputsSchema>;

export function fingerprintOf(contents: string, labels: Labels): string {
  const keys = Object.keys(labels).filter((key) => key !== LABEL.seal);
  return digestOf([contents, keys.sort().map((key) => [key, labels[key]])]);
}

/** The labels to lay over an image's own. */
export function withSealLabel(image: ImageInfo, labels: Labels): Labels {
  return { ...labels, [LABEL.seal]: fingerprintOf(image.contents, { ...image.labels, ...labels }) };
}

/** Whether we built this very image, and not merely its parent. */
export function isOurs({ contents, labels }: ImageInfo): boolean {
  return labels[LABEL.seal] === fingerprintOf(contents, labels);
}

export function inputLabels(inputs: Inputs): Labels {
  // Base64, because builders differ in what they make of quotes in a label.
  return { [LABEL.digest]: digestOf(inputs), [LABEL.inputs]: Buffer.from(JSON.stringify(inputs)).toString('base64') };
}

export function recordedInputs({ labels }: ImageInfo): Inputs | undefined {
  try {
    return inputsSchema.parse(JSON.parse(Buffer.from(labels[LABEL.inputs] ?? '', 'base64').toString()), {
      jitless: true,
    });
  } catch {
    return undefined;
  }
}
