import { createWriteStream, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';
import { git, tryGit } from '../../core/host/git.js';
import { GIB } from '../../core/text/units.js';

const OBJECT_FILE = /^(?:(.*)\/)?(objects\/(?:[\da-f]{2}\/[\da-f]{38,62}|pack\/[\w-]+\.(?:pack|idx)))$/s;
const NO_SETTINGS = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null', GIT_DEFAULT_REF_FORMAT: 'files' };
/** What `--batch=.` prints around each object. */
const FRAME = { before: 2, after: 1 };

export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

export interface GitObject {
  id: string;
  type: string;
  size: number;
}

/** For a file of git's objects: its repository, such as `app/.git`, and its path in that. */
export function asObjectFile(path: string): { repository: string; inside: string } | undefined {
  const [, repository = '', inside] = OBJECT_FILE.exec(path) ?? [];
  return inside === undefined ? undefined : { repository, inside };
}

/** The id of each entry of a tree object, by its name. */
export function entriesOfTree({ id }: GitObject, content: Buffer): Map<string, string> {
  const entries = new Map<string, string>();
  for (let at = 0, end = content.indexOf(0); end >= 0; at = end + 1 + id.length / 2, end = content.indexOf(0, at)) {
    const name = content.toString('utf8', content.indexOf(' ', at) + 1, end);
    entries.set(name, content.toString('hex', end + 1, end + 1 + id.length / 2));
  }
  return entries;
}

/** Some files of a stranger's repository, in a bare one of ours. Git runs none of its hooks, and reads none of its settings. */
export class RepositoryCopy {
  readonly #options: { cwd: string; env: Record<string, string>; signal: AbortSignal | undefined };

  private constructor(folder: string, signal: AbortSignal | undefined) {
    this.#options = { cwd: folder, env: { ...NO_SETTINGS, GIT_DIR: folder }, signal };
  }

  /** `objectFile` is the path of any of them, which shows the hash function. */
  static async create(folder: string, objectFile: string, signal?: AbortSignal): Promise<RepositoryCopy> {
    const copy = new RepositoryCopy(folder, signal);
    const format = /[\da-f]{62}/.test(objectFile) ? 'sha256' : 'sha1';
    await copy.git(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    return copy;
  }

  async add(path: string, chunks: Chunks): Promise<void> {
    const file = join(this.#options.cwd, path);
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(Readable.from(chunks), createWriteStream(file));
  }

  git(args: string[], input?: string): Promise<string> {
    return git(args, { ...this.#options, ...(input !== undefined && { input: [input] }) });
  }

  async hasHead(): Promise<boolean> {
    return (await tryGit(['rev-parse', '--verify', 'HEAD^{commit}'], this.#options)).ok;
  }

  /** All that git can read, whether or not a ref leads to it. */
  async objects(): Promise<GitObject[]> {
    const { stdout } = await tryGit(['cat-file', '--batch-all-objects', '--unordered', '--batch-check'], this.#options);
    const rows = stdout.matchAll(/^(\w+) (\w+) (\d+)$/gm);
    return Array.from(rows, ([, id = '', type = '', size]) => ({ id, type, size: Number(size) }));
  }

  async *read(wanted: readonly GitObject[]): AsyncGenerator<[GitObject, Buffer]> {
    const objects = wanted.filter(({ size }) => size < GIB);
    if (objects.length === 0) return;
    const { cwd, env, signal } = this.#options;
    const output = execa('git', ['cat-file', '--buffer', '--batch=.'], {
      cwd,
      env: { ...env, PATH: process.env.PATH },
      extendEnv: false,
      input: objects.map(({ id }) => `${id}\n`).join(''),
      buffer: { stdout: false },
      ...(signal && { cancelSignal: signal }),
    }).readable();
    let [pending, length, next] = [[] as Buffer[], 0, 0];
    for await (const chunk of output) {
      pending.push(chunk);
      length += chunk.length;
      for (let object = objects[next]; object; object = objects[++next]) {
        const end = FRAME.before + object.size + FRAME.after;
        if (length < end) break;
        const bytes = pending.length > 1 ? Buffer.concat(pending) : (pending[0] as Buffer);
        yield [object, bytes.subarray(FRAME.before, end - FRAME.after)];
        [pending, length] = [[bytes.subarray(end)], length - end];
      }
    }
  }
}
