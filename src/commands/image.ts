import { imageRequest } from '../context/launcher.js';
import type { Hooks, ImageOptions, PlaceOptions } from '../context/options.js';
import { resolveSettings } from '../context/settings.js';
import { withScope } from '../core/scope.js';
import { connectEngine } from '../engine/connect.js';
import { checkProvenance, resolveImage } from '../image/resolve.js';
import type { Note } from '../record/common.js';
import type { Provenance } from '../record/provenance.js';

export interface BuildOptions
  extends PlaceOptions,
    Pick<ImageOptions, 'image' | 'build'>,
    Pick<Hooks, 'signal' | 'onProgress'> {}

/** Builds the labelled image, unless one of this very source exists. */
export async function build(options: BuildOptions = {}): Promise<Provenance & { warnings: Note[] }> {
  const setup = resolveSettings(options);
  const { provenance, warnings } = await withScope((scope) =>
    resolveImage(connectEngine(scope).images, imageRequest(setup)),
  );
  return { ...provenance, warnings };
}

/** Says whether an image is this source, and if not, what differs. */
export async function provenance(options: Omit<BuildOptions, 'build'> = {}): Promise<Provenance> {
  const setup = resolveSettings(options);
  return withScope((scope) => checkProvenance(connectEngine(scope).images, imageRequest(setup)));
}
