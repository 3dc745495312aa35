import { randomBytes } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** The ending of a file that `writeAtomic` had not finished. */
export const UNFINISHED = '.unfinished';

/** A reader sees the old content or the new, whenever the writer dies. `durable` extends that to a power cut. */
export function writeAtomic(path: string, data: string | Uint8Array, { durable = false } = {}): void {
  const draft = `${path}.${randomBytes(4).toString('hex')}${UNFINISHED}`;
  try {
    const fd = openSync(draft, 'wx');
    try {
      writeFileSync(fd, data);
      if (durable) fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function writeJson(path: string, value: unknown): void {
  writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** The nearest folder, from `start` upwards, that holds `name`. */
export function findUp(start: string, name: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, name))) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}

/** For a path of the user's: Node's recursive mkdir never returns on a file system such as /proc, which answers ENOENT. */
export function makeFolders(folder: string): void {
  if (!existsSync(dirname(folder))) makeFolders(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw error;
  }
}

/** A file that ships in our package, such as `docker/container/seccomp-nested.json`. */
export function packageFile(path: string): string {
  return join(findUp(import.meta.dirname, 'package.json') ?? '.', path);
}
