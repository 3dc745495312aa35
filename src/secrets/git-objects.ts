import { inflateSync } from 'node:zlib';
import { MIB } from '../core/text/units.js';
import { readContent } from '../tree/content.js';
import type { FileEntry } from '../tree/tree.js';

// What a subject commits lies compressed under .git/objects, where a search of the bytes would miss it.

export const LOOSE_OBJECT: RegExp = /(^|\/)objects\/[\da-f]{2}\/[\da-f]{38,62}$/;
export const PACK_FILE: RegExp = /(^|\/)objects\/pack\/[^/]+\.pack$/;
const LARGEST = 256 * MIB;
const PACK_HEADER = 12;
const DELTA = { byOffset: 6, byId: 7 };

/** The first zlib stream in some bytes, and how many of them it took. */
function inflateFirst(bytes: Buffer): { object: Buffer; length: number } | undefined {
  try {
    // zlib's types leave out what it returns with `info`.
    const { buffer, engine } = inflateSync(bytes, { maxOutputLength: LARGEST, info: true }) as never as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    return { object: buffer, length: engine.bytesWritten };
  } catch {
    return undefined;
  }
}

/** The content of a loose object. Undefined for any other file. */
export function looseObjectIn(path: string, entry: FileEntry): Buffer | undefined {
  const first = entry.size <= LARGEST && LOOSE_OBJECT.test(path) ? inflateFirst(readContent(entry)) : undefined;
  return first?.length === entry.size ? first.object : undefined;
}

/** The objects and deltas of a pack file, as far as it can be read. */
export function* packedObjectsIn(entry: FileEntry): Generator<Buffer> {
  const pack = entry.size <= LARGEST ? readContent(entry) : Buffer.alloc(0);
  let at = PACK_HEADER;
  const skipNumber = (): void => {
    while ((pack[at++] ?? 0) & 0x80);
  };
  while (at < pack.length) {
    const type = ((pack[at] ?? 0) >> 4) & 7;
    skipNumber();
    if (type === DELTA.byOffset) skipNumber();
    const idLengths = type === DELTA.byId ? [20, 32] : [0];
    const next = idLengths
      .map((skip) => ({ skip, ...inflateFirst(pack.subarray(at + skip)) }))
      .find((one) => one.object);
    if (!next?.object) return;
    yield next.object;
    at += next.skip + (next.length ?? 0);
  }
}
