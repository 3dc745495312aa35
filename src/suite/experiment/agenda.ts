import type { PlannedTrial, Schedule } from '../schedules/schedule.js';
import type { SuiteRecorder } from './recorder.js';
import type { Shared } from './trial.js';

/** The trials that a schedule has asked for, and that have no result yet. */
export class Agenda {
  readonly #schedule: Schedule;
  readonly #recorders: readonly SuiteRecorder[];
  readonly #emit: Shared['emit'];
  readonly #pending = new Set<PlannedTrial>();
  #waiting: PlannedTrial[] = [];
  #done = false;

  constructor(schedule: Schedule, recorders: readonly SuiteRecorder[], emit: Shared['emit']) {
    this.#schedule = schedule;
    this.#recorders = recorders;
    this.#emit = emit;
  }

  /** The next trial to start, if there is one now. */
  take(): PlannedTrial | undefined {
    if (this.#waiting.length === 0) this.#ask();
    return this.#done ? undefined : this.#waiting.shift();
  }

  postpone(trial: PlannedTrial): void {
    this.#waiting.push(trial);
  }

  remove(trial: PlannedTrial): void {
    this.#pending.delete(trial);
  }

  /** Whether the schedule has all that it needs. After a stop, the records then count the trials that it still wants. */
  isDone(): boolean {
    this.#ask();
    return this.#done;
  }

  #ask(): void {
    if (this.#done) return;
    const sides = this.#recorders.map(({ record }) => record);
    const next = this.#schedule.next({ sides, pending: [...this.#pending] });
    if (next === 'done') {
      this.#done = true;
      return;
    }
    this.#waiting = this.#waiting.concat(next);
    for (const trial of next) this.#pending.add(trial);
    this.#announceFresh(next);
  }

  /** A record counts on its own trials from the start, but on fresh ones only once they are asked for. */
  #announceFresh(asked: readonly PlannedTrial[]): void {
    for (const [side, recorder] of this.#recorders.entries()) {
      const { id, repeat } = recorder.record;
      const isFresh = (trial: PlannedTrial): boolean => trial.side === side && trial.slot.repeat > repeat;
      const planned = asked.filter(isFresh).length;
      if (planned === 0) continue;
      recorder.expectFresh([...this.#pending].filter(isFresh).length);
      this.#emit({ type: 'confirmation.started', suite: id, planned });
    }
  }
}
