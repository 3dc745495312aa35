import { join } from 'node:path';
import { writeAtomic } from '../core/files.js';
import { locateTrials } from '../evidence/store/suites.js';
import type { Note } from '../record/common.js';
import { numberIn } from '../record/places.js';
import { SUITE_FILE, type SuiteRecord, type SuiteResult } from '../record/suite.js';
import type { Trial } from '../record/trial.js';
import type { Masker } from '../secrets/masker.js';
import { summarize } from '../stats/summarize.js';

/**
 * The record is rewritten whenever it has grown by this factor, so all the writes together are about twenty times the
 * last. What a crash keeps out of it, `resume` finds in the run folders.
 */
const GROWTH = 1.05;

/** A suite's record while its trials come in. */
export class SuiteRecorder {
  readonly record: SuiteRecord;
  readonly dir: string;
  readonly #masker: Masker;
  #saved = 0;

  constructor(dir: string, record: SuiteRecord, masker: Masker) {
    this.record = { ...record, finished_at: null, stopped: undefined };
    this.dir = dir;
    this.#masker = masker;
    this.#save();
  }

  add(trial: Trial, list: 'runs' | 'set_aside'): void {
    // A copy, because a part of a string keeps alive the whole log or record that it was cut from.
    this.record[list].push(structuredClone(trial));
    if (this.#size >= this.#saved * GROWTH) this.#save();
  }

  close(stopped: Note | undefined): SuiteResult {
    const { record } = this;
    if (record.runs.length >= record.planned) record.finished_at = new Date().toISOString();
    else record.stopped = stopped;
    return locateTrials(this.#save(), this.dir);
  }

  get #size(): number {
    return this.record.runs.length + this.record.set_aside.length;
  }

  #save(): SuiteRecord {
    const { record } = this;
    record.runs.sort((a, b) => numberIn(a.id) - numberIn(b.id));
    record.summary = summarize(record.runs, record.set_aside);
    const masked = this.#masker.record(record);
    writeAtomic(join(this.dir, SUITE_FILE), `${JSON.stringify(masked, null, 2)}\n`);
    this.#saved = this.#size;
    return masked;
  }
}
