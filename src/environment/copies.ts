// What a compose file would mount from the task's folder becomes one more layer of the image.

import { readFileSync, statSync } from 'node:fs';
import type { ImageDefinition } from '../config/environment.js';
import { digestOf } from '../core/digest.js';
import type { Images } from '../engine/images.js';
import { idTag } from '../image/build/tags.js';
import { LABEL } from '../image/provenance/labels.js';
import type { ImageRequest } from '../image/request.js';
import type { ResolvedImage } from '../image/resolve.js';
import { extendImage } from '../sandbox/extend-image.js';
import { readInputFolder } from '../tree/intake.js';
import { type Entry, fileEntry, type Tree, treeDigest } from '../tree/tree.js';

/** By their paths from the image's root. The folders above them are left out, so that those keep their modes. */
export async function readCopies({ copies = [] }: ImageDefinition, signal: AbortSignal | undefined): Promise<Tree> {
  const all = new Map<string, Entry>();
  for (const { from, to } of copies) {
    const stats = statSync(from);
    const [top, mode] = [to.slice(1), stats.mode & 0o777];
    all.set(top, stats.isFile() ? fileEntry(readFileSync(from), mode) : { type: 'dir', mode });
    const inside = stats.isFile() ? [] : await readInputFolder(from, { leaveOut: [], whole: true, signal });
    for (const [path, entry] of inside) all.set(`${top}/${path}`, entry);
  }
  return all;
}

export async function withCopies(
  images: Images,
  resolved: ResolvedImage,
  definition: ImageDefinition,
  request: ImageRequest,
): Promise<ResolvedImage> {
  const { image: base, provenance } = resolved;
  const { copies, folders = [] } = definition;
  const { signal } = request;
  if (!copies && folders.length === 0) return resolved;
  const files = await readCopies(definition, signal);
  const digest = digestOf([base.contents, treeDigest(files), folders]);
  // `clean` removes it with the project's other images.
  const [tag, labels] = [idTag(request, digest), { [LABEL.copies]: digest }];
  // WORKDIR makes a folder that is missing, and leaves alone one that is there.
  const lines = [...folders, base.workdir || '/'].map((folder) => `WORKDIR ${folder}`);
  const content = async (): Promise<Tree> => files;
  const owner = { uid: 0, gid: 0 };
  const onto = { base: provenance.image, platform: base.platform };
  const image = await extendImage(images, { ...onto, tag, labels, content, owner, lines, signal });
  return { ...resolved, image };
}
