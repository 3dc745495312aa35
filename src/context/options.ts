import type { RUN } from '../options/commands/running.js';
import type { Declaration, Values } from '../options/declare.js';
import type { LAUNCH, PLACE } from '../options/shared.js';
import type { TASK } from '../options/task.js';
import type { RunEvent } from '../record/run/events.js';
import type { ShellTerminal } from '../sandbox/terminal.js';

export type { ShellTerminal };

export interface Hooks {
  /** Stops the work. A run that has begun is sealed as `incomplete` and returned; otherwise the reason is thrown. */
  signal?: AbortSignal | undefined;
  /** Gets each line of events.jsonl as it is written. */
  onEvent?: ((event: RunEvent) => void) | undefined;
  /** Gets the subject's output, masked. Return a promise to be given no more until it settles. */
  onOutput?: ((stream: 'stdout' | 'stderr', chunk: Buffer) => unknown) | undefined;
  /** Gets the progress of builds, pulls and pushes, a line at a time. */
  onProgress?: ((line: string) => void) | undefined;
}

export interface RunHooks extends Hooks {
  /** The input of a shell. For `run`, it starts one in place of the subject. */
  shell?: ShellTerminal | undefined;
}

/** What a command gets: its options, parsed, and those of `All` that are its hooks. */
export type Parsed<Command extends Declaration, All = RunHooks> = Values<Command['options']> &
  Pick<All, Command['hooks'][number] & keyof All>;

export type PlaceOptions = Values<typeof PLACE>;

/** What all the runs of one command share. */
export type LaunchOptions = PlaceOptions & Values<typeof LAUNCH> & Hooks;

/** What one run does. */
export type TaskOptions = Values<typeof TASK> & Pick<Parsed<typeof RUN>, 'fixture' | 'workspace' | 'shell'>;
