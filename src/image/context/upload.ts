import { createHash } from 'node:crypto';
import { accessSync, constants } from 'node:fs';
import { relative } from 'node:path';
import { sha256 } from '../../core/digest.js';
import { osPath } from '../../core/disk/names.js';
import { errnoOf, usageError } from '../../core/errors.js';
import { plural, printable } from '../../core/text/format.js';
import { formatSize } from '../../core/text/units.js';
import type { BuildFile } from '../../engine/images.js';
import type { Masker } from '../../secrets/masker.js';
import { asFileChanged, contentChunks } from '../../tree/content.js';
import { copiedSecretRefusal } from '../build/secrets.js';
import type { CopiedPaths } from '../dockerfile/copied-paths.js';
import { type BuildSource, copiedPathsOf, copiesGit } from '../provenance/source.js';
import type { ImageRequest } from '../request.js';
import { type ListedEntry, listContext } from './listing.js';
import { describeFile, describeLink, isSent, linkTarget, type Manifest } from './manifest.js';

function whyUnsendable(file: string, path: string, entry: ListedEntry): string | undefined {
  if (!path.isWellFormed()) return 'its name is not UTF-8';
  if (entry.type === 'link') return linkTarget(file).isWellFormed() ? undefined : 'its target is not UTF-8';
  try {
    accessSync(osPath(file), constants.R_OK | (entry.type === 'dir' ? constants.X_OK : 0));
    return undefined;
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error;
    return 'it is not readable';
  }
}

/** A context on its way to the engine. */
export class ContextUpload {
  readonly files: BuildFile[];
  /** Follows the bytes as they are sent, so that no edit can slip between the digest and the build. */
  readonly manifest: Manifest;
  /** Where the context holds the very Dockerfile that we read, if it does. */
  readonly dockerfilePath: string | undefined;
  readonly #folder: string;
  readonly #copied: CopiedPaths;
  readonly #followsLink: boolean;
  readonly #masker: Masker;

  static async of(source: BuildSource, request: ImageRequest): Promise<ContextUpload> {
    const { layout, context } = source;
    const git = copiesGit(source) ? await listContext(layout, request, (name) => name === '.git') : [];
    const manifest = await context.manifest();
    const files = [...context.listing].filter(([path]) => isSent(manifest, path));
    return new ContextUpload(source, [...git, ...files], manifest, request.masker);
  }

  private constructor(source: BuildSource, entries: [string, ListedEntry][], manifest: Manifest, masker: Masker) {
    const { context, dockerfile, dockerfileText } = source.layout;
    const path = relative(context, dockerfile);
    this.manifest = new Map(manifest);
    this.dockerfilePath = manifest.get(path)?.endsWith(sha256(dockerfileText)) ? path : undefined;
    this.#folder = context;
    this.#masker = masker;
    this.#copied = copiedPathsOf(source);
    this.#followsLink = entries.some(([path, entry]) => entry.type === 'link' && this.#copied.follows(path));
    this.files = entries.flatMap(([path, entry]) => {
      try {
        return this.#isSendable(path, entry) ? this.#buildFile(path, entry, dockerfileText) : [];
      } catch (error) {
        throw asFileChanged(error, `${context}/${path}`);
      }
    });
  }

  summary(): string {
    const sizes = this.files.flatMap((file) => (file.type === 'file' ? file.size : []));
    return `${plural(sizes.length, 'file')}, ${formatSize(sizes.reduce((sum, size) => sum + size, 0))}`;
  }

  /** A link that is followed can lead anywhere in the context. */
  wouldCopy(path: string): boolean {
    return this.#followsLink || this.#copied.covers(path);
  }

  /** What we cannot send is left out if the build has no use for it. */
  #isSendable(path: string, entry: ListedEntry): boolean {
    const why = whyUnsendable(`${this.#folder}/${path}`, path, entry);
    if (!why || !this.#copied.covers(path)) return !why;
    const message = `cannot send ${printable(path)} to the build: ${why}`;
    throw usageError('bad_context', message, 'Mend it, or add it to .dockerignore.');
  }

  #buildFile(path: string, entry: ListedEntry, dockerfile: Buffer): BuildFile {
    const common = { path, mode: entry.mode, mtime: entry.mtimeMs / 1000 };
    if (entry.type === 'dir') return { ...common, type: 'dir' };
    if (path === this.dockerfilePath)
      return { ...common, type: 'file', size: dockerfile.length, read: () => [dockerfile] };
    if (entry.type === 'file')
      return { ...common, type: 'file', size: entry.size, read: () => this.#read(path, entry) };
    const target = linkTarget(`${this.#folder}/${path}`);
    this.#sent(path, describeLink(target));
    return { ...common, type: 'link', target };
  }

  *#read(path: string, entry: ListedEntry): Generator<Buffer> {
    const file = `${this.#folder}/${path}`;
    const hash = createHash('sha256');
    const secrets = !this.#masker.isEmpty && this.wouldCopy(path) ? this.#masker.stream() : undefined;
    let left = entry.size;
    try {
      for (const chunk of contentChunks({ content: { file, offset: 0 }, size: entry.size })) {
        left -= chunk.length;
        hash.update(chunk);
        secrets?.push(chunk);
        if (left === 0) secrets?.end();
        const [name] = secrets?.found ?? [];
        if (name) throw copiedSecretRefusal(name, path);
        yield chunk;
      }
    } catch (error) {
      throw asFileChanged(error, file);
    }
    this.#sent(path, describeFile(entry, hash.digest('hex')));
  }

  /** Git's own files are sent, but are in no manifest. */
  #sent(path: string, description: string): void {
    if (this.manifest.has(path)) this.manifest.set(path, description);
  }
}
