import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { TimeSlice } from '../core/timing.js';
import { MIB } from '../core/units.js';
import { contentChunks, readContent } from '../tree/content.js';
import { type Entry, type FileEntry, fileEntry, type Tree } from '../tree/tree.js';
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

  async find(tree: Tree): Promise<Finding[]> {
    if (this.#masker.isEmpty) return [];
    const slice = new TimeSlice();
    const found: Finding[] = [];
    for (const [path, entry] of tree) {
      const texts = `${path.slice(path.lastIndexOf('/') + 1)}\0${entry.type === 'link' ? entry.target : ''}`;
      const names = new Set([...this.#masker.find([Buffer.from(texts)]), ...this.#namesIn(entry)]);
      for (const name of names) found.push({ name, path });
      if (slice.expired) await slice.yield();
    }
    return found;
  }

  async scrub(tree: Tree): Promise<Scrubbed> {
    const found = await this.find(tree);
    if (found.length === 0) return { tree, found };
    const scrubbed = new Map<string, Entry>();
    for (const [path, entry] of tree) scrubbed.set(this.#scrubPath(path), this.#scrubEntry(entry));
    return { tree: scrubbed, found };
  }

  #namesIn(entry: Entry): string[] {
    if (entry.type !== 'file') return [];
    const names = this.#searched.get(entry.digest) ?? this.#masker.find(contentChunks(entry));
    this.#searched.set(entry.digest, names);
    return names;
  }

  #scrubPath(path: string): string {
    return path.replace(/[^/]+/g, (name) => this.#masker.text(name, SAME_LENGTH));
  }

  #scrubEntry(entry: Entry): Entry {
    if (entry.type === 'link') return { type: 'link', target: this.#masker.text(entry.target, SAME_LENGTH) };
    if (entry.type !== 'file' || this.#namesIn(entry).length === 0) return entry;
    return { ...entry, ...this.#scrubContent(entry) };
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
