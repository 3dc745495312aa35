import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { TimeSlice } from '../core/async/timing.js';
import { MIB } from '../core/text/units.js';
import { contentChunks, readContent } from '../tree/content.js';
import { type Entry, type FileEntry, fileEntry, type Tree } from '../tree/tree.js';
import { LOOSE_OBJECT, looseObjectIn, PACK_FILE, packedObjectsIn } from './git-objects.js';
import type { Masker } from './masker.js';

const SAME_LENGTH = { sameLength: true };

export interface Finding {
  name: string;
  path: string;
}

export interface Scrubbed {
  /** The very same tree, if nothing was found. */
  tree: Tree;
  found: Finding[];
}

function searchKey(path: string, { digest }: FileEntry): string {
  return `${digest} ${LOOSE_OBJECT.test(path)} ${PACK_FILE.test(path)}`;
}

/** Makes copies of trees in which no content, name or link holds a credential. */
export class Scrubber {
  readonly #masker: Masker;
  readonly #scratch: () => string;
  /** By digest, so that later rounds search only what is new. */
  readonly #searched = new Map<string, string[]>();

  constructor(masker: Masker, scratch: () => string) {
    this.#masker = masker;
    this.#scratch = scratch;
  }

  /** Leaves the packs of a repository that the subject is given compressed. They can be large, and none is its doing. */
  skipPacksOf(tree: Tree): void {
    if (this.#masker.isEmpty) return;
    for (const [path, entry] of tree) {
      if (entry.type === 'file' && PACK_FILE.test(path))
        this.#searched.set(searchKey(path, entry), this.#masker.find(contentChunks(entry)));
    }
  }

  async find(tree: Tree): Promise<Finding[]> {
    if (this.#masker.isEmpty) return [];
    const slice = new TimeSlice();
    const found: Finding[] = [];
    for (const [path, entry] of tree) {
      const texts = `${path.slice(path.lastIndexOf('/') + 1)}\0${entry.type === 'link' ? entry.target : ''}`;
      const names = new Set([...this.#masker.find([Buffer.from(texts)]), ...this.#namesIn(path, entry)]);
      for (const name of names) found.push({ name, path });
      if (slice.expired) await slice.yield();
    }
    return found;
  }

  async scrub(tree: Tree): Promise<Scrubbed> {
    const found = await this.find(tree);
    if (found.length === 0) return { tree, found };
    const scrubbed = new Map<string, Entry>();
    for (const [path, entry] of tree) scrubbed.set(this.#scrubPath(path), this.#scrubEntry(path, entry));
    return { tree: scrubbed, found };
  }

  #namesIn(path: string, entry: Entry): string[] {
    if (entry.type !== 'file') return [];
    const key = searchKey(path, entry);
    const names = this.#searched.get(key) ?? this.#search(path, entry);
    this.#searched.set(key, names);
    return names;
  }

  #search(path: string, entry: FileEntry): string[] {
    const object = looseObjectIn(path, entry);
    const packed = PACK_FILE.test(path) ? this.#masker.find(packedObjectsIn(entry)) : [];
    return [...new Set([...packed, ...this.#masker.find(object ? [object] : contentChunks(entry))])];
  }

  #scrubPath(path: string): string {
    return path.replace(/[^/]+/g, (name) => this.#masker.text(name, SAME_LENGTH));
  }

  #scrubEntry(path: string, entry: Entry): Entry {
    if (entry.type === 'link') return { type: 'link', target: this.#masker.text(entry.target, SAME_LENGTH) };
    if (entry.type !== 'file' || this.#namesIn(path, entry).length === 0) return entry;
    // An object cannot be changed inside a pack, whose index holds its offsets.
    if (PACK_FILE.test(path)) return { ...entry, ...fileEntry('', entry.mode) };
    const object = looseObjectIn(path, entry);
    if (!object) return { ...entry, ...this.#scrubContent(entry) };
    return { ...entry, ...fileEntry(deflateSync(this.#masker.stream(SAME_LENGTH).end(object)), entry.mode) };
  }

  #scrubContent(entry: FileEntry): Pick<FileEntry, 'content' | 'digest'> {
    const stream = this.#masker.stream(SAME_LENGTH);
    if (entry.size <= MIB) return fileEntry(stream.end(readContent(entry)), entry.mode);
    const file = join(this.#scratch(), 'scrubbed');
    const hash = createHash('sha256');
    const keep = (chunk: Buffer): void => {
      hash.update(chunk);
      appendFileSync(file, chunk);
    };
    for (const chunk of contentChunks(entry)) keep(stream.push(chunk));
    keep(stream.end());
    return { content: { file, offset: 0 }, digest: hash.digest('hex') };
  }
}
