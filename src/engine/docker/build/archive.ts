import { Readable } from 'node:stream';
import { type PackOptions, pack } from 'tar-fs';
import { brokenError } from '../../../core/errors.js';
import type { BuildFile } from '../../images.js';

type Done<T> = (error: Error | null, value: T) => void;

/**
 * Left to walk a folder, tar-fs stops at a file that vanishes and reports success.
 * So it walks this view of our own list, which cannot change under it.
 */
function viewOf(files: BuildFile[]): object {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const answer =
    <T>(of: (file: BuildFile | undefined) => T) =>
    (path: string, done: Done<T>): void =>
      queueMicrotask(() => done(null, of(byPath.get(path))));
  return {
    lstat: answer((file) => ({
      mode: file?.mode,
      size: file?.type === 'file' ? file.size : 0,
      mtime: new Date(Math.max(0, file?.mtime ?? 0) * 1000),
      uid: 0,
      gid: 0,
      isFile: () => file?.type === 'file',
      isDirectory: () => file?.type === 'dir',
      isSymbolicLink: () => file?.type === 'link',
      isSocket: () => false,
    })),
    readdir: answer(() => []),
    readlink: answer((file) => (file?.type === 'link' ? file.target : '')),
    createReadStream: (path: string): Readable => {
      const file = byPath.get(path);
      return Readable.from(file?.type === 'file' ? file.read() : []);
    },
  };
}

/** A tar archive of exactly these files, owned by root. It ends early only with an error. */
export function archiveOf(files: BuildFile[]): Readable {
  async function* chunks(): AsyncGenerator<Buffer> {
    let packed = 0;
    const count: PackOptions['map'] = (header) => {
      packed++;
      return header;
    };
    const options = { entries: files.map(({ path }) => path), fs: viewOf(files), umask: 0, map: count };
    yield* pack('.', options) as AsyncIterable<Buffer>;
    if (packed === files.length) return;
    const message = `only ${packed} of the ${files.length} files of the build context were packed`;
    throw brokenError('context_incomplete', message, 'Run again with DOGFOOD_DEBUG=1, and report this.');
  }
  return Readable.from(chunks());
}
