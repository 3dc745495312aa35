import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Deadline, LimitClock } from '../core/async/clock.js';
import { ignore, onAbort, type Scope, withScope } from '../core/async/scope.js';
import { stopwatch } from '../core/async/timing.js';
import { brokenError } from '../core/errors.js';
import { KILLED } from '../core/host/process.js';
import { formatDuration, formatSize } from '../core/text/units.js';
import type { Note, Stop } from '../record/common.js';
import type { Limits } from '../record/run/plan.js';
import type { Process } from './types.js';

export type StreamName = 'stdout' | 'stderr';

/** A reason to end a container early. */
export interface Halt {
  stop: Stop;
  detail?: Note;
}

export interface Ending extends Halt {
  /** Null when we killed it. */
  exitCode: number | null;
  /** Limits that it ran into without ending. */
  warnings: Note[];
}

export interface Supervision {
  limits: Limits;
  onOutput(stream: StreamName, chunk: Buffer): void;
  /** Measures the space in use, for `max_workspace`. */
  measure?(enough: number, signal: AbortSignal): Promise<number>;
  /** The time limits go by it. Default: the real time. */
  clock?: LimitClock | undefined;
  /** How it is ended early. Default: by killing every process of its sandbox. */
  end?(halt: Halt): Promise<void>;
  /** Ends it from outside; the reason is a `Halt`. */
  halt?: AbortSignal | undefined;
  signal?: AbortSignal | undefined;
}

const POLL_MS = 250;
/** After the exit, what is left of the output arrives at once, or the engine has lost it. */
const DRAIN_MS = 10_000;

function limitHit(stop: Stop, key: string, message: string): Required<Halt> {
  return { stop, detail: { code: key, message, hint: `Raise ${key} under [sandbox] if that is too little.` } };
}

function outputLost(): Error {
  const hint = 'Run again. Something between dogfood and the engine may have cut a connection.';
  return brokenError('connection_lost', 'the engine did not deliver all of the output', hint);
}

function tooLarge(limit: number): Halt {
  return limitHit('limit', 'max_workspace', `the workspace, state and home grew past ${formatSize(limit)}`);
}

/** Polls at a pace that leaves most of the time to the subject, however slow one look is. */
async function poll(look: () => Promise<void>, signal: AbortSignal): Promise<void> {
  for (let pause = POLL_MS; await sleep(pause, true, { signal }).catch(ignore); ) {
    const elapsed = stopwatch();
    await look().catch(ignore);
    pause = Math.max(POLL_MS, 4 * elapsed());
  }
}

class Supervisor {
  readonly #child: Process;
  readonly #options: Supervision;
  readonly #warnings = new Map<string, Note>();
  #halt: Halt | undefined;
  #fail: (error: unknown) => void = ignore;
  readonly #failure = new Promise<never>((_resolve, reject) => {
    this.#fail = reject;
  });

  constructor(child: Process, options: Supervision) {
    this.#child = child;
    this.#options = options;
  }

  async run(): Promise<Ending> {
    const { limits, measure } = this.#options;
    const drained = this.#forwardOutput();
    const exit = await withScope((scope) => {
      this.#watch(scope);
      return Promise.race([this.#child.exited, this.#failure]);
    });
    const killed = this.#halt !== undefined && exit.code === KILLED;
    await withScope((scope) => {
      const timer = setTimeout(() => this.#fail(outputLost()), DRAIN_MS);
      scope.defer(() => clearTimeout(timer));
      return Promise.race([drained, this.#failure]);
    });
    // A quick writer can be done between two polls.
    if (!this.#halt && limits.max_workspace && measure)
      await this.#checkSize(new AbortController().signal).catch(ignore);
    if (exit.outOfMemory) {
      const oom = limitHit('oom', 'memory', `a process was killed at the memory limit of ${formatSize(limits.memory)}`);
      if (exit.code === 0) this.#warnings.set('memory', oom.detail);
      else this.#halt ??= oom;
    }
    return {
      stop: 'exited',
      ...this.#halt,
      exitCode: killed ? null : exit.code,
      warnings: [...this.#warnings.values()],
    };
  }

  #stop(halt: Halt): void {
    if (this.#halt) return;
    this.#halt = halt;
    (this.#options.end?.(halt) ?? this.#child.kill()).catch(this.#fail);
  }

  #forwardOutput(): Promise<unknown> {
    const { max_output: most = Infinity } = this.#options.limits;
    let total = 0;
    const forward = (name: StreamName, chunk: Buffer): void => {
      try {
        if (total < most) this.#options.onOutput(name, chunk.subarray(0, most - total));
      } catch (error) {
        this.#child.kill().catch(ignore);
        this.#fail(error);
      }
      total += chunk.length;
      if (total > most) this.#stop(limitHit('limit', 'max_output', `the output passed ${formatSize(most)}`));
    };
    return Promise.all(
      (['stdout', 'stderr'] as const).map((name) => {
        const stream = this.#child[name].on('data', (chunk: Buffer) => forward(name, chunk));
        return finished(stream, { writable: false }).catch(ignore);
      }),
    );
  }

  #watch(scope: Scope): void {
    const { limits, halt, signal, clock = new LimitClock() } = this.#options;
    const over = new AbortController();
    scope.defer(() => over.abort());
    const after = (ms: number, reason: Halt): Deadline => {
      const deadline = clock.after(ms, () => this.#stop(reason));
      scope.defer(deadline.clear);
      return deadline;
    };

    onAbort(scope, signal, () => this.#stop({ stop: 'cancelled' }));
    onAbort(scope, halt, () => this.#stop(halt?.reason));
    after(limits.timeout_ms, limitHit('timeout', 'timeout', `time ran out after ${formatDuration(limits.timeout_ms)}`));
    if (limits.idle_timeout_ms) {
      const silence = `there was no output for ${formatDuration(limits.idle_timeout_ms)}`;
      const idle = after(limits.idle_timeout_ms, limitHit('idle', 'idle_timeout', silence));
      for (const stream of [this.#child.stdout, this.#child.stderr]) stream.on('data', idle.refresh);
    }
    if (limits.max_workspace) void poll(() => this.#checkSize(over.signal), over.signal);
    void poll(() => this.#checkPids(), over.signal);
  }

  async #checkSize(signal: AbortSignal): Promise<void> {
    const { max_workspace: most = Infinity } = this.#options.limits;
    if (((await this.#options.measure?.(most, signal)) ?? 0) > most) this.#stop(tooLarge(most));
  }

  async #checkPids(): Promise<void> {
    const { pids } = this.#options.limits;
    if (((await this.#child.countPids()) ?? 0) < pids) return;
    this.#warnings.set('pids', limitHit('limit', 'pids', `the limit of ${pids} processes was reached`).detail);
  }
}

/** Follows a started container to its end, and ends it at a limit. When this returns, it is confirmed dead. */
export function supervise(child: Process, options: Supervision): Promise<Ending> {
  return new Supervisor(child, options).run();
}
