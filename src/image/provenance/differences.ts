import { relative } from 'node:path';
import { DiskCache } from '../../core/disk/cache.js';
import { printable } from '../../core/text/format.js';
import type { ImageInfo, Labels } from '../../engine/images.js';
import type { Manifest } from '../context/manifest.js';
import type { ImageRequest } from '../request.js';
import {
  changesSince,
  decodeSummary,
  encodeSummary,
  foldersToCollapse,
  LABEL_ENTRIES,
  summarizeFiles,
} from './file-summary.js';
import { type Inputs, isOurs, LABEL, recordedInputs } from './labels.js';
import { type BuildSource, inputsOf } from './source.js';

const MOST_FILES_NAMED = 50;

function fullSummaries({ cacheFolder }: ImageRequest): DiskCache<string> {
  return new DiskCache(cacheFolder, 'outline');
}

/** The label that names changed files later. What does not fit in it is kept on this machine. */
export function filesLabel(manifest: Manifest, { context }: Inputs, request: ImageRequest): Labels {
  const collapsed = foldersToCollapse(manifest, LABEL_ENTRIES);
  if (collapsed.size > 0) fullSummaries(request).set(context, encodeSummary(summarizeFiles(manifest)));
  return { [LABEL.files]: encodeSummary(summarizeFiles(manifest, collapsed)) };
}

async function changedFiles(
  image: ImageInfo,
  was: Inputs,
  source: BuildSource,
  request: ImageRequest,
): Promise<string[]> {
  if (was.context === source.context.digest) return [];
  const summary = decodeSummary(fullSummaries(request).get(was.context) ?? image.labels[LABEL.files]);
  const lines = summary ? changesSince(summary, await source.context.manifest()) : [];
  if (lines.length === 0) return ['files in the context changed'];
  const more = lines.length - MOST_FILES_NAMED;
  return more > 0 ? [...lines.slice(0, MOST_FILES_NAMED), `${more} more files differ`] : lines;
}

function changedKeys(what: string, was: Labels, is: Labels): string[] {
  const keys = Object.keys({ ...was, ...is }).filter((key) => was[key] !== is[key]);
  return keys.map((key) => `${what} ${key} ${!(key in was) ? 'was added' : key in is ? 'changed' : 'was removed'}`);
}

/** Why an image that bears our digest label is not this source. */
export async function differencesFrom(
  image: ImageInfo,
  source: BuildSource | undefined,
  request: ImageRequest,
): Promise<string[]> {
  if (!isOurs(image)) {
    return ['the image inherits its labels from one that dogfood built, but its layers, settings or labels differ'];
  }
  if (!source) return [`${request.root} has no Dockerfile to compare it with`];
  const was = recordedInputs(image);
  if (!was) return ['the image was labelled by another version of dogfood'];
  const is = inputsOf(source, request, was);
  const stage = (target: string | null): string => target ?? 'the last stage';
  const lines = [
    ...(was.dockerfile === is.dockerfile
      ? []
      : [`${relative(source.layout.context, source.layout.dockerfile)} changed`]),
    ...(was.target === is.target ? [] : [`the target is ${stage(is.target)}, and was ${stage(was.target)}`]),
    ...changedKeys('the build argument', was.args, is.args),
    ...changedKeys('the base image', was.bases, is.bases),
    ...(was.git === is.git ? [] : ['the .git that the build copies in changed']),
    ...(await changedFiles(image, was, source, request)),
  ];
  // A Dockerfile inside the context is also one of its files.
  return [...new Set(lines)].map(printable);
}
