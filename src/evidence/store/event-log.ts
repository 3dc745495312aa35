import { appendFileSync, truncateSync } from 'node:fs';
import type { EventBody, RunEvent } from '../../record/run/events.js';
import type { Masker } from '../../secrets/masker.js';
import { FILES, type RunFolder } from './folder.js';

const NEWLINE = 0x0a;

/** Appends to events.jsonl, carrying on after the last whole line. */
export class EventLog {
  readonly #file: string;
  readonly #masker: Masker;
  #seq = 0;
  #length = 0;

  constructor(folder: RunFolder, masker: Masker) {
    this.#file = folder.path(FILES.events);
    this.#masker = masker;
    let offset = 0;
    for (const chunk of folder.chunks(FILES.events)) {
      for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) {
        this.#seq++;
        this.#length = offset + at + 1;
      }
      offset += chunk.length;
    }
    if (offset > this.#length) truncateSync(this.#file, this.#length);
  }

  append(body: EventBody): RunEvent {
    const event = { seq: this.#seq + 1, time: new Date().toISOString(), ...this.#masker.record(body) };
    const line = Buffer.from(`${JSON.stringify(event)}\n`);
    try {
      appendFileSync(this.#file, line);
    } catch (error) {
      // A full disk can take half a line.
      truncateSync(this.#file, this.#length);
      throw error;
    }
    this.#seq++;
    this.#length += line.length;
    return event;
  }
}
