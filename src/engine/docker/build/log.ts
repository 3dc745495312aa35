import { stripVTControlCharacters } from 'node:util';
import { LineSplitter } from '../../../core/text/lines.js';
import type { Message } from '../api/messages.js';
import { decode, type Messages } from './protobuf.js';

const KEPT_LINES = 60;
const LONGEST_LINE = 64 * 1024;

/** One step's output, cut into lines, of which it keeps the last. */
class Step {
  name = '';
  started = false;
  readonly lines: string[] = [];
  // The end of an endless line is dropped, not shown apart: a secret cut in two could not be masked.
  readonly #splitter = new LineSplitter({ separator: /[\r\n]/, maxPending: LONGEST_LINE });
  readonly #show: (line: string) => void;

  constructor(show: (line: string) => void) {
    this.#show = show;
  }

  write(bytes: Uint8Array): void {
    const lines = this.#splitter.push(bytes);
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
    if (id === 'moby.buildkit.trace' && typeof aux === 'string')
      this.addTrace(decode('Status', Buffer.from(aux, 'base64')));
    if (stream) this.#addClassic(stream);
  }

  /** Ends the log, and returns the failing step's name and last lines, if one failed. */
  end(): string[] {
    for (const step of this.#steps.values()) step.end();
    return this.#failed ? [this.#failed.name, ...this.#failed.lines.map((line) => `  ${line}`)] : [];
  }

  /** Of every step, in the order in which the builder first spoke of them. */
  titles(): string[] {
    return [...this.#steps.values()].map(({ name }) => name);
  }

  #step(key: string): Step {
    const step = this.#steps.get(key) ?? new Step((line) => this.#show(`  ${line}`));
    this.#steps.set(key, step);
    return step;
  }

  addTrace({ vertexes, logs }: Messages['Status']): void {
    for (const { digest, name, cached, started, error } of vertexes) {
      const step = this.#step(digest);
      step.name ||= name;
      if (started && !step.started) {
        step.started = true;
        if (/^\[(?!internal)/.test(name)) this.#show(cached ? `${name} (cached)` : name);
      }
      // One failure cancels the steps that ran beside it.
      if (error && !error.endsWith('context canceled')) this.#failed ??= step;
    }
    for (const { vertex, message } of logs) this.#step(vertex).write(message);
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
