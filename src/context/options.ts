import type { BackendName } from '../options/values.js';
import type { RunEvent } from '../record/events.js';
import type { OnDivergence } from '../record/replay.js';
import type { ShellTerminal } from '../sandbox/terminal.js';

export type { ShellTerminal };

// A path in an option is relative to the current folder. Options beat files, and a list replaces the file's.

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

export interface PlaceOptions {
  /** The folder of dogfood.toml. Default: the nearest one upwards from the current folder. */
  source?: string | undefined;
  runsDir?: string | undefined;
}

export interface ImageOptions {
  image?: string | undefined;
  /** True forces a build and false forbids one. By default the image is built if it is not this source. */
  build?: boolean | undefined;
  allowStale?: boolean | undefined;
}

/** The grants of every command that starts containers. */
export interface SandboxOptions {
  /** Where containers run. Default: docker. */
  backend?: BackendName | undefined;
  nested?: boolean | undefined;
  /** Lets a fixture's own image be built or pulled. */
  allowEnvironments?: boolean | undefined;
  /** Lets a fixture that asks for root have it, inside its container. */
  allowRoot?: boolean | undefined;
  /** A network for the tests. Default: none. */
  verifyNetwork?: string | undefined;
}

/** What the subject is granted. None of it is ever taken from a fixture or a run folder. */
interface GrantOptions extends SandboxOptions {
  providerEnv?: string[] | undefined;
  network?: string | undefined;
  allowHosts?: string[] | undefined;
}

/** What all the runs of one command share. */
export interface LaunchOptions extends PlaceOptions, ImageOptions, GrantOptions, Hooks {
  /** A private key's file, with which each run is signed. */
  sign?: string | undefined;
}

/** What one run does. */
export interface TaskOptions {
  fixture?: string | undefined;
  /** A folder to work on in place, instead of a fixture. */
  workspace?: string | undefined;
  prompt?: string | undefined;
  promptFile?: string | undefined;
  /** The shell line that runs the tests. */
  verify?: string | undefined;
  protect?: string[] | undefined;
  /** The subject's own config file. */
  config?: string | undefined;
  vars?: Record<string, string> | undefined;
  /** Per round: seconds, or text such as `1h30m`. */
  timeout?: string | number | undefined;
  rounds?: string | number | undefined;
  /** Whether later rounds start afresh, or use the subject's continue_command. */
  context?: 'fresh' | 'continue' | undefined;
  /** The file of a scripted model. */
  script?: string | undefined;
  /** A kept run, or for a suite a kept suite, whose recording answers the model's requests. */
  replay?: string | undefined;
  /** What a replay does once a request differs from the recording. Default: `continue`. */
  onDivergence?: OnDivergence | undefined;
  runId?: string | undefined;
  /** Removes the run folder afterwards, unless a signal ended the run or it holds a conflict. */
  remove?: boolean | undefined;
  /** Runs a shell in place of the subject. */
  shell?: ShellTerminal | undefined;
}

export interface RunOptions extends LaunchOptions, TaskOptions {}
