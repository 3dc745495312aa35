import { closeSync, constants, openSync, readSync } from 'node:fs';
import { osPath } from '../core/disk/names.js';
import { brokenError, errnoOf } from '../core/errors.js';
import { decode } from '../core/text/decode.js';
import { MIB } from '../core/text/units.js';
import type { FileEntry, Tree } from './tree.js';

/** Follows no link, and does not wait on a FIFO that has taken the file's place. */
export function openPlain(file: string, flags = 0): number {
  return openSync(osPath(file), flags | constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
}

export function changedMeanwhile(file: string): Error {
  return brokenError(
    'file_changed',
    `${file} changed while it was being read`,
    'Let the writer finish, and try again.',
  );
}

/** Names the cause, if an error says that a file has gone or become something else since it was listed. */
export function asFileChanged(error: unknown, file: string): unknown {
  const isChange = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'EINVAL'].includes(errnoOf(error) ?? '');
  return isChange ? changedMeanwhile(file) : error;
}

/** Fills `bytes` from a place in a file that must have that many. */
export function readInto(bytes: Buffer, fd: number, file: string, offset: number): Buffer {
  for (let done = 0; done < bytes.length; ) {
    const length = readSync(fd, bytes, done, bytes.length - done, offset + done);
    if (length === 0) throw changedMeanwhile(file);
    done += length;
  }
  return bytes;
}

export function* readChunks(fd: number, file: string, offset: number, size: number): Generator<Buffer> {
  for (let done = 0; done < size; done += MIB) {
    yield readInto(Buffer.allocUnsafe(Math.min(MIB, size - done)), fd, file, offset + done);
  }
}

export function* contentChunks({ content, size }: Pick<FileEntry, 'content' | 'size'>): Generator<Buffer> {
  if (Buffer.isBuffer(content)) {
    yield content;
    return;
  }
  const fd = openPlain(content.file);
  try {
    yield* readChunks(fd, content.file, content.offset, size);
  } finally {
    closeSync(fd);
  }
}

export function readContent(entry: FileEntry): Buffer {
  return Buffer.isBuffer(entry.content) ? entry.content : Buffer.concat([...contentChunks(entry)]);
}

/** The text of a regular file in a tree. Anything else, and a file too large to be text, gives undefined. */
export function readText(tree: Tree, path: string): string | undefined {
  const entry = tree.get(path);
  return entry?.type === 'file' && entry.size <= 64 * MIB ? decode(readContent(entry)) : undefined;
}
