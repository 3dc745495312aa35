import type { BuildFile } from '../../engine/images.js';
import { Masker } from '../../secrets/masker.js';
import { type BuildSource, copiesGit } from '../provenance/source.js';
import type { ImageRequest } from '../request.js';
import { ContextUpload } from './upload.js';

/** What the build of an image could read. */
export interface ReadableContext {
  ignoreFile: string;
  isEnvironment: boolean;
  /** Whether that includes the source's own `.git`. */
  hasGit: boolean;
  files(): Promise<(Extract<BuildFile, { type: 'file' }> & { version(): string | undefined })[]>;
}

export function readableContext(source: BuildSource, request: ImageRequest): ReadableContext {
  return {
    ignoreFile: source.layout.ignoreFile,
    isEnvironment: request.isEnvironment ?? false,
    hasGit: copiesGit(source),
    async files() {
      // Nothing is sent, so there is no credential to refuse.
      const upload = await ContextUpload.of(source, { ...request, masker: new Masker() });
      const files = upload.files.filter((file) => file.type === 'file').filter(({ path }) => upload.wouldCopy(path));
      return files.map((file) => ({ ...file, version: () => upload.manifest.get(file.path) }));
    },
  };
}
