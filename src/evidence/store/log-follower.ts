import { closeSync, readSync } from 'node:fs';
import { KIB } from '../../core/text/units.js';
import { openPlain } from '../../tree/content.js';
import type { RunFolder } from './folder.js';

const CHUNK = 64 * KIB;
/** How much of what was last read must still be in its place, for the log to count as the same one. */
const CHECKED = KIB;

function readAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

/** Reads a log that may not exist yet, may grow, and may be written anew, as that of the tests is in each round. */
export class LogFollower {
  readonly #folder: RunFolder;
  readonly #name: string;
  #position = 0;
  #last: Buffer = Buffer.alloc(0);

  constructor(folder: RunFolder, name: string) {
    this.#folder = folder;
    this.#name = name;
  }

  /** What is new since the last call. */
  *read(): Generator<Buffer> {
    if (!this.#folder.has(this.#name)) return;
    const fd = openPlain(this.#folder.path(this.#name));
    try {
      if (!readAt(fd, this.#position - this.#last.length, this.#last.length).equals(this.#last)) {
        this.#position = 0;
        this.#last = Buffer.alloc(0);
      }
      for (let chunk = readAt(fd, this.#position, CHUNK); chunk.length > 0; chunk = readAt(fd, this.#position, CHUNK)) {
        this.#position += chunk.length;
        this.#last = Buffer.concat([this.#last, chunk]).subarray(-CHECKED);
        yield chunk;
      }
    } finally {
      closeSync(fd);
    }
  }
}
