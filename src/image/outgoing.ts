import { createHash } from 'node:crypto';
import { accessSync, constants, type Stats } from 'node:fs';
import { errnoOf, usageError } from '../core/errors.js';
import { osPath } from '../core/names.js';
import { printable } from '../core/text.js';
import type { BuildFile } from '../engine/images.js';
import { changedMeanwhile, contentChunks } from '../workspace/content.js';
import { reachOf } from './dockerfile.js';
import { listContext } from './listing.js';
import { describeFile, linkTarget, type Manifest } from './manifest.js';
import type { ImageRequest } from './request.js';
import { copiesGit, instructionsIn, type Source } from './source.js';

/** A context on its way to the engine. */
export interface Outgoing {
  files: BuildFile[];
  /** Follows the bytes as they are sent, so that no edit can slip between the digest and the build. */
  manifest: Manifest;
  reaches(path: string): boolean;
}

export function secretRefusal(name: string, place: string, hint: string): Error {
  return usageError('secret_in_build', `the value of ${name} is in ${place}, and must never enter an image`, hint);
}

function whyUnsendable(file: string, path: string, stats: Stats): string | undefined {
  if (!path.isWellFormed()) return 'its name is not UTF-8';
  if (stats.isSymbolicLink()) return linkTarget(file).isWellFormed() ? undefined : 'its target is not UTF-8';
  try {
    accessSync(osPath(file), constants.R_OK | (stats.isDirectory() ? constants.X_OK : 0));
    return undefined;
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error;
    return 'it is not readable';
  }
}

/** A file that has gone, or become something else, since it was listed. */
function asChange(error: unknown, file: string): unknown {
  return ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'EINVAL'].includes(errnoOf(error) ?? '')
    ? changedMeanwhile(file)
    : error;
}

export async function outgoingContext(source: Source, request: ImageRequest): Promise<Outgoing> {
  const { layout, context } = source;
  const manifest = new Map(await context.manifest());
  const git = copiesGit(source) ? await listContext(layout, request, (name) => name === '.git') : [];
  const named = reachOf(instructionsIn(source));
  // A link that is copied by name is followed, to anywhere in the context.
  const viaLink = [...context.listing].some(([path, stats]) => stats.isSymbolicLink() && named(path));
  const reaches = (path: string): boolean => viaLink || named(path);

  function* read(file: string, path: string, stats: Stats): Generator<Buffer> {
    const hash = createHash('sha256');
    const secrets = !request.masker.isEmpty && reaches(path) ? request.masker.stream() : undefined;
    try {
      for (const chunk of contentChunks({ content: { file, offset: 0 }, size: stats.size })) {
        hash.update(chunk);
        secrets?.push(chunk);
        yield chunk;
      }
    } catch (error) {
      throw asChange(error, file);
    }
    secrets?.end();
    const [name] = secrets?.found ?? [];
    if (name)
      throw secretRefusal(name, printable(path), 'Add that file to .dockerignore, or take the value out of it.');
    if (manifest.has(path)) manifest.set(path, describeFile(stats, hash.digest('hex')));
  }

  function entryFor(file: string, path: string, stats: Stats): BuildFile[] {
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) return [];
    const why = whyUnsendable(file, path, stats);
    if (why && !named(path)) return [];
    if (why)
      throw usageError(
        'bad_context',
        `cannot send ${printable(path)} to the build: ${why}`,
        'Mend it, or add it to .dockerignore.',
      );
    const common = { path, mode: stats.mode & 0o7777, mtime: stats.mtimeMs / 1000 };
    if (stats.isDirectory()) return [{ ...common, type: 'dir' }];
    if (stats.isFile()) return [{ ...common, type: 'file', size: stats.size, read: () => read(file, path, stats) }];
    const target = linkTarget(file);
    if (manifest.has(path)) manifest.set(path, `link ${target}`);
    return [{ ...common, type: 'link', target }];
  }

  const files = [...git, ...context.listing].flatMap(([path, stats]) => {
    const file = `${layout.context}/${path}`;
    try {
      return entryFor(file, path, stats);
    } catch (error) {
      throw asChange(error, file);
    }
  });
  return { files, manifest, reaches };
}
