import type { LaunchOptions, TaskOptions } from '../context/options.js';
import type { Note } from '../record/common.js';
import type { Summary } from '../record/summary.js';
import type { Slot, TrialResult } from '../record/trial.js';

/** In a comparison, `suite` tells the two builds apart. */
export type SuiteEventBody =
  | { type: 'suite.started'; suite: string; build: string; planned: number; done: number }
  | { type: 'confirmation.started'; suite: string; planned: number }
  | ({ type: 'trial.started'; suite: string; id: string } & Slot)
  | ({ type: 'trial.finished'; suite: string; set_aside: boolean } & TrialResult)
  | { type: 'suite.finished'; suite: string; dir: string; summary: Summary; stopped?: Note | undefined }
  | ({ type: 'warning' } & Note);

export type SuiteEvent = { seq: number; time: string } & SuiteEventBody;

/** What a new suite and a resumed one both take from the current flags. */
export interface SuiteRunOptions extends Omit<LaunchOptions, 'onEvent' | 'onOutput'> {
  /** How many trials run at once. Default: one for each core, and four at most. */
  jobs?: string | number | undefined;
  /** One budget for all the trials, earlier ones included, in the currency of `[model] prices`. */
  maxTotalCost?: string | number | undefined;
  onEvent?: ((event: SuiteEvent) => void) | undefined;
}

/** What every trial is given, as `run` takes it. */
export type TrialOptions = Omit<TaskOptions, 'fixture' | 'workspace' | 'runId' | 'remove' | 'shell'>;

export interface SuiteOptions extends SuiteRunOptions, TrialOptions {
  /** Fixtures, or folders that hold some. Only with `failed` may they be left out. */
  fixtures?: string[] | undefined;
  /** A suite: only the fixtures that did not always pass there are run. */
  failed?: string | undefined;
  repeat?: string | number | undefined;
  /** Values for placeholders. Every combination is run. */
  matrix?: Record<string, string[]> | undefined;
  /** How often a trial that ends in `error` is tried again. Default: 1. */
  retries?: string | number | undefined;
  /** `failed` drops the workspace, home and state of each trial that passes. Default: `all`. */
  keep?: 'all' | 'failed' | undefined;
  /** `i/n`: run only the i-th of n equal parts. */
  shard?: string | undefined;
  /** Such as 0.9 or `90%`. The result's `gate` says if it was met. Default: every trial must pass. */
  minPassRate?: string | number | undefined;
}

export interface CompareOptions extends Omit<SuiteOptions, 'fixtures' | 'failed' | 'shard' | 'minPassRate'> {
  /**
   * Two builds: `git:REF`, or `.` for the working tree. Or two finished suites, by id or path;
   * for one that ran in shards, a folder that holds them, or their list with commas between.
   */
  a: string;
  b: string;
  /** For two builds. */
  fixtures?: string[] | undefined;
  /** Follows up the fixtures that flipped, on fresh trials. Default: true for two builds, unless they are replayed. */
  confirm?: boolean | undefined;
}
