import { rmSync, writeFileSync } from 'node:fs';
import type { Launcher } from '../context/launcher.js';
import type { Hooks, ShellTerminal } from '../context/options.js';
import { toDogfoodError } from '../core/errors.js';
import { writeJson } from '../core/files.js';
import { stopwatch } from '../core/pace.js';
import { KIB } from '../core/units.js';
import { EventLog } from '../evidence/store/event-log.js';
import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { LIVE } from '../evidence/store/lock.js';
import type { Note } from '../record/common.js';
import type { EventBody } from '../record/events.js';
import type { Plan } from '../record/plan.js';
import type { RunRecord } from '../record/run.js';
import type { Facts } from '../verify/verdict.js';
import type { Grants } from './plan/grants.js';

/** Held back on the disk and given up at the end, so that a run which filled the disk can still say so. */
const RESERVE = { file: `${LIVE}/reserve`, bytes: 256 * KIB };

interface RunParts {
  launcher: Launcher;
  folder: RunFolder;
  record: RunRecord;
  plan: Plan;
  grants: Grants;
  hooks: Hooks;
  subjectConfig: Buffer | undefined;
  /** The user's own folder, for a run that works in place. */
  inPlace: string | undefined;
  shell?: ShellTerminal | undefined;
}

export interface ActiveRun extends RunParts {}

/** A run under way, as its steps share it. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns every part
export class ActiveRun {
  /** What broke, if anything did. */
  failure: Note | undefined;
  gaveUp: Facts['gaveUp'];
  /** The places where the canary was seen. */
  readonly leaks: string[] = [];
  readonly #journal: EventLog;
  readonly #elapsed = stopwatch();
  readonly #earlierMs: number;

  constructor(parts: RunParts) {
    Object.assign(this, parts);
    this.#earlierMs = parts.record.timings.total_ms + parts.launcher.imageMs;
    this.#journal = new EventLog(parts.folder, parts.launcher.setup.masker);
    this.save();
    writeFileSync(this.folder.path(RESERVE.file), Buffer.alloc(RESERVE.bytes));
  }

  emit(body: EventBody): void {
    try {
      const event = this.#journal.append(body);
      this.hooks.onEvent?.(event);
    } catch (error) {
      this.fail(error);
    }
  }

  warn(note: Note): void {
    if (this.record.warnings.some(({ message }) => message === note.message)) return;
    this.record.warnings.push(note);
    this.emit({ type: 'warning', ...note });
  }

  fail(error: unknown): void {
    const { code, message, hint } = toDogfoodError(error);
    this.failure ??= { code, message, hint };
  }

  /** Writes one of the run's JSON files, masked. */
  write(name: string, value: unknown): void {
    writeJson(this.folder.path(name), this.launcher.setup.masker.json(value));
  }

  save(): void {
    this.record.timings.total_ms = this.#earlierMs + this.#elapsed();
    this.write(FILES.record, this.record);
  }

  releaseReserve(): void {
    rmSync(this.folder.path(RESERVE.file), { force: true });
  }
}
