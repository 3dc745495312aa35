import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { formatSize, KIB, MIB } from '../../core/text/units.js';
import type { StreamName } from '../../sandbox/supervise.js';
import type { Masker, MaskStream } from '../../secrets/masker.js';

const LONGEST_LOG = 64 * MIB;
const TAIL = 8 * KIB;

/** Takes the output of the tests: masked, into a file if there is one, with only its end kept in memory. */
export class TestLog {
  readonly #fd: number | undefined;
  readonly #masks: Record<StreamName, MaskStream>;
  #tail = Buffer.alloc(0);
  #room = LONGEST_LOG;

  constructor(masker: Masker, file: string | undefined) {
    this.#masks = { stdout: masker.stream(), stderr: masker.stream() };
    if (file === undefined) return;
    mkdirSync(dirname(file), { recursive: true });
    this.#fd = openSync(file, 'w');
  }

  get tail(): string {
    return this.#tail.toString();
  }

  write(stream: StreamName, chunk: Buffer): void {
    this.#keep(this.#masks[stream].push(chunk));
  }

  close(): void {
    try {
      for (const mask of Object.values(this.#masks)) this.#keep(mask.end());
      if (this.#fd === undefined || this.#room >= 0) return;
      writeFileSync(this.#fd, `\n[cut after ${formatSize(LONGEST_LOG)}; the end follows]\n${this.tail}`);
    } finally {
      if (this.#fd !== undefined) closeSync(this.#fd);
    }
  }

  #keep(masked: Buffer): void {
    if (this.#fd !== undefined && this.#room > 0) writeFileSync(this.#fd, masked.subarray(0, this.#room));
    this.#room -= masked.length;
    this.#tail = Buffer.concat([this.#tail, masked.subarray(-TAIL)]).subarray(-TAIL);
  }
}
