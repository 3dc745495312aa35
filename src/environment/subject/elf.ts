import { closeSync, openSync, writeSync } from 'node:fs';
import { contentChunks } from '../../tree/content.js';
import type { FileEntry } from '../../tree/tree.js';

// Only 64-bit, little-endian programs are read, which covers amd64 and arm64. The layout is that of elf(5).

const MAGIC = Buffer.from('\x7fELF\x02\x01', 'latin1');
const HEADER_SIZE = 64;
const SEGMENT_SIZE = 56;
const PT_INTERP = 3;
const LONGEST_PATH = 4096;

/** A part of a file, cut short at its end. */
export function bytesOf({ content, size }: FileEntry, at: number, length: number): Buffer {
  if (Buffer.isBuffer(content)) return content.subarray(at, at + length);
  const part = { content: { ...content, offset: content.offset + at }, size: Math.min(length, size - at) };
  return Buffer.concat([...contentChunks(part)]);
}

export function isElf(entry: FileEntry): boolean {
  return entry.size >= HEADER_SIZE && bytesOf(entry, 0, MAGIC.length).equals(MAGIC);
}

/** The loader that a program names, and the room for that name in its file. */
export interface LoaderField {
  path: string;
  at: number;
  size: number;
}

/** Undefined for a static program, and for any other file. */
export function findLoaderField(entry: FileEntry): LoaderField | undefined {
  if (!isElf(entry)) return undefined;
  const header = bytesOf(entry, 0, HEADER_SIZE);
  const segments = bytesOf(entry, Number(header.readBigUInt64LE(32)), header.readUInt16LE(56) * SEGMENT_SIZE);
  for (let start = 0; start + SEGMENT_SIZE <= segments.length; start += SEGMENT_SIZE) {
    if (segments.readUInt32LE(start) !== PT_INTERP) continue;
    const [at = 0, size = 0] = [8, 32].map((field) => Number(segments.readBigUInt64LE(start + field)));
    if (size > LONGEST_PATH || at + size > entry.size) return undefined;
    return { path: bytesOf(entry, at, size).toString().replace(/\0.*/s, ''), at, size };
  }
  return undefined;
}

/** Writes where the file lies, since a program can be too large to hold in memory. Its digest no longer holds. */
export function overwriteLoaderField({ content }: FileEntry, { at, size }: LoaderField, path: string): void {
  const field = Buffer.alloc(size);
  field.write(path);
  if (Buffer.isBuffer(content)) return void field.copy(content, at);
  const fd = openSync(content.file, 'r+');
  try {
    writeSync(fd, field, 0, size, content.offset + at);
  } finally {
    closeSync(fd);
  }
}
