import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { sha256 } from '../../core/digest.js';
import { shortDigest } from '../../core/text/format.js';
import type { ImageRequest } from '../request.js';

/** A younger draft may belong to a build that is still running. */
const DRAFT_LIFE_MS = 24 * 3_600_000;

function slugOf(root: string): string {
  const words = basename(root).normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase().slice(0, 64);
  // One dot, dash or underscore between words is valid in an image name. Anything else becomes a dash.
  return words.replace(/[^a-z\d]{2,}|[^a-z\d._-]/g, '-').replace(/^[._-]|[._-]$/g, '') || 'subject';
}

export function defaultName(root: string): string {
  return `${slugOf(root)}-dogfood:local`;
}

export function chosenName({ name, config }: ImageRequest): string | undefined {
  return name ?? config.use ?? config.name;
}

/** Every tag in this repository is ours, and one project's. Under localhost, so that no public registry is asked. */
export function ownRepository(root: string): string {
  return `localhost/dogfood/${slugOf(root)}-${sha256(root).slice(0, 8)}`;
}

/** Keeps an image when its name moves on, for the runs that used it and for a return to its branch. */
export function idTag({ root, exportedFrom }: ImageRequest, id: string): string {
  return `${ownRepository(exportedFrom ?? root)}:${shortDigest(id)}`;
}

export function isIdTag(tag: string): boolean {
  return /^localhost\/dogfood\/[^/]+:[\da-f]{12}$/.test(tag);
}

/** Keeps somebody else's image when a build takes its name. It is never pruned. */
export function replacedTag(root: string, id: string): string {
  return `${ownRepository(root)}:replaced-${shortDigest(id)}`;
}

/** For an image on its way. Builders cannot build on an id, and some engines drop an image that has no tag. */
export function newDraftTag({ root, exportedFrom }: ImageRequest): string {
  return `${ownRepository(exportedFrom ?? root)}:draft-${Date.now()}-${randomBytes(4).toString('hex')}`;
}

export function isAbandonedDraft(tag: string): boolean {
  return Number(/:draft-(\d+)-\w+$/.exec(tag)?.[1]) < Date.now() - DRAFT_LIFE_MS;
}

/** Stands in for the default name, where that is somebody else's. */
export function fallbackName(root: string): string {
  return `${ownRepository(root)}:local`;
}
