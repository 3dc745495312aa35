import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from './digest.js';
import { writeAtomic } from './files.js';

const KEPT_OF_EACH_KIND = 24;

/** Values that save time or add detail. One that is missing, damaged or cannot be written is no error. */
export class DiskCache<T> {
  readonly #folder: string;
  readonly #kind: string;

  /** Change `kind` with the shape of `T`. */
  constructor(folder: string, kind: string) {
    this.#folder = folder;
    this.#kind = kind;
  }

  get(key: string): T | undefined {
    try {
      const bytes = readFileSync(this.#file(key));
      const json = bytes.subarray(65);
      return bytes.toString('latin1', 0, 64) === sha256(json) ? JSON.parse(json.toString()) : undefined;
    } catch {
      return undefined;
    }
  }

  set(key: string, value: T): void {
    try {
      const json = JSON.stringify(value);
      mkdirSync(this.#folder, { recursive: true });
      writeAtomic(this.#file(key), `${sha256(json)}\n${json}`);
      this.#dropOldest();
    } catch {
      // The next run does the work again.
    }
  }

  #file(key: string): string {
    return join(this.#folder, `${this.#kind}-${sha256(key).slice(0, 32)}`);
  }

  #dropOldest(): void {
    const names = readdirSync(this.#folder).filter((name) => name.startsWith(`${this.#kind}-`));
    if (names.length <= KEPT_OF_EACH_KIND) return;
    const files = names.map((name) => join(this.#folder, name)).map((file) => ({ file, at: statSync(file).mtimeMs }));
    for (const { file } of files.sort((a, b) => b.at - a.at).slice(KEPT_OF_EACH_KIND)) rmSync(file, { force: true });
  }
}
