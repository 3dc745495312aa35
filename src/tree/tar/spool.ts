import { createHash } from 'node:crypto';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { type Entry, type Tree, treeOf } from '../tree.js';
import { readTar } from './read.js';

function pathOf(name: string): string {
  return name.replace(/^(\.?\/|\.$)+/, '');
}

/**
 * Reads an archive into a tree whose contents all lie in one new file, which is far quicker than unpacking it.
 * A hard link shares its file's content, and special files are left out.
 */
export async function spoolTar(archive: AsyncIterable<Buffer>, file: string): Promise<Tree> {
  const entries = new Map<string, Entry>();
  const fd = openSync(file, 'wx', 0o600);
  let offset = 0;
  try {
    for await (const { type, name, link, mode, size, mtime, content } of readTar(archive)) {
      const path = pathOf(name);
      const linked = type === 'hardlink' && entries.get(pathOf(link));
      if (linked) entries.set(path, linked);
      if (type === 'dir' && path !== '') entries.set(path, { type, mode });
      if (type === 'link') entries.set(path, { type, target: link });
      if (type !== 'file') continue;
      const hash = createHash('sha256');
      for await (const chunk of content()) {
        hash.update(chunk);
        writeFileSync(fd, chunk);
      }
      entries.set(path, { type, mode, size, mtime, digest: hash.digest('hex'), content: { file, offset } });
      offset += size;
    }
  } finally {
    closeSync(fd);
  }
  return treeOf(entries);
}
