import { closeSync, fstatSync, openSync, writeFileSync } from 'node:fs';
import { TimeSlice } from '../../core/async/timing.js';
import type { Masker } from '../../secrets/masker.js';
import { readChunks } from '../../tree/content.js';
import { BLOCK, checksumOf, paddingAfter } from '../../tree/tar/pack.js';
import { badArchive } from '../../tree/tar/read.js';

/** Each member of the archives in a file, as it lies there: its header, and its content with the padding. */
function* rawMembers(fd: number, file: string): Generator<{ header: Buffer; body: Iterable<Buffer> }> {
  const end = fstatSync(fd).size;
  for (let at = 0; at + BLOCK <= end; ) {
    const header = Buffer.concat([...readChunks(fd, file, at, BLOCK)]);
    const size = Number.parseInt(header.toString('latin1', 124, 136), 8) || 0;
    const [start, length] = [at + BLOCK, size + paddingAfter(size)];
    at = start + length;
    if (size < 0 || at > end) throw badArchive('it is cut short');
    if (header.some(Boolean)) yield { header, body: readChunks(fd, file, start, length) };
  }
}

/**
 * Joins the tar archives in one file into one, and overwrites each credential in it. Unlike a tree, that keeps the
 * owners and ACLs.
 */
export async function copyScrubbed(from: string, to: string, masker: Masker): Promise<void> {
  const [source, target] = [openSync(from, 'r'), openSync(to, 'w')];
  const slice = new TimeSlice();
  let members = 0;
  try {
    for (const { header, body } of rawMembers(source, from)) {
      const [names, content] = [masker.stream({ sameLength: true }), masker.stream({ sameLength: true })];
      const masked = Buffer.from(names.end(header));
      masked.write(`${checksumOf(masked).toString(8).padStart(6, '0')}\0 `, 148);
      writeFileSync(target, masked);
      for (const chunk of body) {
        writeFileSync(target, content.push(chunk));
        if (slice.expired) await slice.yield();
      }
      writeFileSync(target, content.end());
      members++;
    }
    if (members === 0) throw badArchive("the container's tar gave nothing");
    writeFileSync(target, Buffer.alloc(2 * BLOCK));
  } finally {
    for (const fd of [source, target]) closeSync(fd);
  }
}
