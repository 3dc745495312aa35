import { digestOf } from '../../core/digest.js';
import { DiskCache } from '../../core/disk/cache.js';
import { VERSION } from '../../core/version.js';
import type { Form } from './answers.js';

export interface VersionedFile {
  path: string;
  /** Stands for its content. After a read, for the bytes that were read. */
  version?(): string | undefined;
}

function idOf({ path, version }: VersionedFile): string | undefined {
  const content = version?.();
  return content && `${content} ${path}`;
}

/** The files that held none of some answers in the last search for them, so that an edit costs only what it changed. */
export class ClearedFiles {
  readonly #cache: DiskCache<string[]>;
  readonly #key: string;
  readonly #before: Set<string | undefined>;
  readonly #now: string[] = [];

  constructor(cacheFolder: string, forms: Form[]) {
    this.#cache = new DiskCache(cacheFolder, 'cleared');
    this.#key = digestOf([VERSION, forms.map(({ added, kept, needs }) => [[...added], [...kept], needs])]);
    this.#before = new Set(this.#cache.get(this.#key));
  }

  has(file: VersionedFile): boolean {
    return this.#before.has(idOf(file));
  }

  add(file: VersionedFile): void {
    const id = idOf(file);
    if (id) this.#now.push(id);
  }

  save(): void {
    if (this.#now.length > 0) this.#cache.set(this.#key, this.#now);
  }
}
