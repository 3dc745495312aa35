import fs from 'node:fs';
import { relative } from 'node:path';
import { Readable } from 'node:stream';
import { callbackify } from 'node:util';
import { type Headers, type Pack, pack } from 'tar-fs';
import { asFileChanged, changedMeanwhile } from '../../../tree/content.js';
import type { BuildFile, BuildSpec } from '../../images.js';

const TAR_TYPES = { file: 'file', dir: 'directory', link: 'symlink' };

function matches(file: BuildFile, header: (Headers & { linkname?: string }) | undefined): boolean {
  return header?.type === TAR_TYPES[file.type] && (file.type !== 'link' || header.linkname === file.target);
}

/** A tar archive of exactly the listed files, and then the added ones, all owned by root. It is never cut short silently. */
export async function* packContext(
  { folder = '.', files }: BuildSpec,
  added: [string, Buffer][],
): AsyncGenerator<Buffer> {
  const listed = new Map(files.map((file) => [file.path, file]));
  const packed = new Map<string, Headers>();

  function asListed(header: Headers): Headers {
    const file = listed.get(header.name) as BuildFile;
    const size = file.type === 'file' ? file.size : 0;
    packed.set(file.path, header);
    return Object.assign(header, {
      mode: file.mode,
      size,
      mtime: new Date(Math.max(0, file.mtime) * 1000),
      uid: 0,
      gid: 0,
    });
  }
  // With Node's asynchronous calls and streams, packing 3,500 files takes four times as long: 1.1 s against 0.27 s.
  // Ours also follow no link that has taken a file's place.
  const lstat = callbackify(async (path: string) => fs.lstatSync(path));
  function createReadStream(path: string): Readable {
    const file = listed.get(relative(folder, path));
    return Readable.from(file?.type === 'file' ? file.read() : []);
  }
  function finish(archive: Pack): void {
    const changed = files.find((file) => !matches(file, packed.get(file.path)));
    if (changed) return void archive.destroy(changedMeanwhile(`${folder}/${changed.path}`));
    for (const [name, bytes] of added) archive.entry({ name, mode: 0o644, mtime: new Date(0) }, bytes);
    archive.finalize();
  }

  // Left to find files itself, tar-fs stops at one that vanishes and reports success. So it gets them all as entries.
  const readdir = callbackify(async (_folder: string) => []);
  const options = { entries: [...listed.keys()], fs: { ...fs, lstat, readdir, createReadStream } };
  try {
    yield* pack(folder, { ...options, map: asListed, finalize: false, finish }) as AsyncIterable<Buffer>;
  } catch (error) {
    throw asFileChanged(error, (error as { path?: string }).path ?? folder);
  }
}
