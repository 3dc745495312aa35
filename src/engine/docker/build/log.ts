import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import type { Message } from '../api/messages.js';
import { Fields } from './protobuf.js';

const KEPT_LINES = 60;
const LONGEST_LINE = 64 * 1024;

// Field numbers in BuildKit's control.proto.
const STATUS = { vertexes: 1, logs: 3 };
const VERTEX = { digest: 1, name: 3, cached: 4, started: 5, error: 7 };
const LOG = { vertex: 1, message: 4 };

/** One step's output, cut into lines, of which it keeps the last. */
class Step {
  name = '';
  readonly lines: string[] = [];
  readonly #decoder = new StringDecoder();
  readonly #show: (line: string) => void;
  #rest = '';

  constructor(show: (line: string) => void) {
    this.#show = show;
  }

  write(bytes: Buffer): void {
    const lines = (this.#rest + this.#decoder.write(bytes)).split(/[\r\n]/);
    // The end of an endless line is dropped, not shown apart: a secret cut in two could not be masked.
    this.#rest = (lines.pop() ?? '').slice(0, LONGEST_LINE);
    for (const line of lines.map(stripVTControlCharacters).filter((text) => text.trim() !== '')) {
      if (this.lines.push(line) > KEPT_LINES) this.lines.shift();
      this.#show(line);
    }
  }

  end(): void {
    this.write(Buffer.from('\n'));
  }
}

/** Turns either builder's messages into lines of progress, and remembers what the failing step printed. */
export class BuildLog {
  readonly #steps = new Map<string, Step>();
  readonly #show: (line: string) => void;
  #failed: Step | undefined;

  constructor(show: (line: string) => void = () => {}) {
    this.#show = show;
  }

  add({ id, aux, stream }: Message): void {
    if (id === 'moby.buildkit.trace' && typeof aux === 'string') this.#addTrace(new Fields(Buffer.from(aux, 'base64')));
    if (stream) this.#addClassic(stream);
  }

  /** Ends the log, and returns the failing step's name and last lines, if one failed. */
  end(): string[] {
    for (const step of this.#steps.values()) step.end();
    return this.#failed ? [this.#failed.name, ...this.#failed.lines.map((line) => `  ${line}`)] : [];
  }

  #step(key: string): Step {
    const step = this.#steps.get(key) ?? new Step((line) => this.#show(`  ${line}`));
    this.#steps.set(key, step);
    return step;
  }

  #addTrace(status: Fields): void {
    for (const vertex of status.all(STATUS.vertexes).map((bytes) => new Fields(bytes))) {
      const step = this.#step(vertex.text(VERTEX.digest));
      if (!step.name && vertex.all(VERTEX.started).length > 0) {
        step.name = vertex.text(VERTEX.name);
        if (/^\[(?!internal)/.test(step.name))
          this.#show(step.name + (vertex.number(VERTEX.cached) ? ' (cached)' : ''));
      }
      // One failure cancels the steps that ran beside it.
      if (/^(?!.*context canceled$)./s.test(vertex.text(VERTEX.error))) this.#failed ??= step;
    }
    for (const log of status.all(STATUS.logs).map((bytes) => new Fields(bytes))) {
      for (const bytes of log.all(LOG.message)) this.#step(log.text(LOG.vertex)).write(bytes);
    }
  }

  /** The classic builder runs one step at a time, so if any fails, it is the last. */
  #addClassic(text: string): void {
    if (/^(\[\d+\/\d+\] )?step \d+\/\d+ ?:/i.test(text)) {
      this.#failed = this.#step(text);
      this.#failed.name = text.trim();
      this.#show(this.#failed.name);
    } else {
      this.#failed?.write(Buffer.from(text));
    }
  }
}
