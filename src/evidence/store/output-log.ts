import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { ignore } from '../../core/async/scope.js';
import { KIB } from '../../core/text/units.js';
import type { MaskStream } from '../../secrets/masker.js';

export type Viewer = (chunk: Buffer) => unknown;

/**
 * Keeps one output, masked, and shows it live. A viewer that lags is fed from the file,
 * so it neither holds up the subject nor fills our memory.
 */
export class OutputLog {
  readonly #fd: number;
  readonly #mask: MaskStream;
  #viewer: Viewer | undefined;
  #written: number;
  #shown: number;
  #showing: Promise<void> | undefined;

  constructor(file: string, mask: MaskStream, viewer?: Viewer) {
    this.#fd = openSync(file, 'a+');
    this.#mask = mask;
    this.#viewer = viewer;
    this.#written = fstatSync(this.#fd).size;
    this.#shown = this.#written;
  }

  /** The names of the credentials that were masked. */
  get found(): ReadonlySet<string> {
    return this.#mask.found;
  }

  write(chunk: Buffer): void {
    this.#append(this.#mask.push(chunk));
  }

  /** Writes what the mask was holding back. */
  flush(): void {
    this.#append(this.#mask.end());
  }

  /** Resolves when the viewer has seen everything. */
  async close(): Promise<void> {
    await this.#showing;
    closeSync(this.#fd);
  }

  #append(chunk: Buffer): void {
    if (chunk.length === 0) return;
    writeFileSync(this.#fd, chunk);
    this.#written += chunk.length;
    if (this.#viewer) this.#showing ??= this.#show(chunk);
  }

  async #show(first: Buffer): Promise<void> {
    for (let chunk = first; chunk.length > 0 && this.#viewer; chunk = this.#nextUnseen()) {
      this.#shown += chunk.length;
      // A viewer that fails, such as a closed pipe, is no reason to lose the run.
      await Promise.resolve(chunk)
        .then(this.#viewer)
        .catch(() => {
          this.#viewer = ignore();
        });
    }
    this.#showing = undefined;
  }

  #nextUnseen(): Buffer {
    const chunk = Buffer.allocUnsafe(Math.min(64 * KIB, this.#written - this.#shown));
    return chunk.subarray(0, chunk.length && readSync(this.#fd, chunk, 0, chunk.length, this.#shown));
  }
}
