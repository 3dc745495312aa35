import { connect } from '../context/connect.js';
import { imageRequest } from '../context/images.js';
import type { Hooks, ImageOptions, PlaceOptions } from '../context/options.js';
import { resolveSettings } from '../context/settings.js';
import { withScope } from '../core/scope.js';
import { checkProvenance, resolveImage } from '../image/resolve.js';
import type { Note } from '../record/common.js';
import type { Provenance } from '../record/provenance.js';

export interface BuildOptions
  extends PlaceOptions,
    Pick<ImageOptions, 'image' | 'build'>,
    Pick<Hooks, 'signal' | 'onProgress'> {}

/** Builds the labelled image, unless one of this very source exists. */
export async function build(options: BuildOptions = {}): Promise<Provenance & { warnings: Note[] }> {
  const settings = resolveSettings(options);
  const { provenance, warnings } = await withScope((scope) =>
    resolveImage(connect(scope).images, imageRequest(settings)),
  );
  return { ...provenance, warnings };
}

/** Says whether an image is this source, and if not, what differs. */
export async function provenance(options: Omit<BuildOptions, 'build'> = {}): Promise<Provenance> {
  const settings = resolveSettings(options);
  return withScope((scope) => checkProvenance(connect(scope).images, imageRequest(settings)));
}
