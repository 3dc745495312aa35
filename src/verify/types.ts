import type { Baseline } from '../record/run/tests.js';
import type { Ending } from '../sandbox/supervise.js';
import type { Tree } from '../tree/tree.js';
import type { Verified } from './outcome.js';
import type { ShellRequest } from './runner/shell.js';

/** One that `baseline` gave, now or in an earlier run. */
export type KnownBaseline = Baseline | undefined | Promise<Baseline | undefined>;

/** Decides whether a workspace does its task: by a test command that we follow, or by the task's own script. */
export interface WorkspaceVerifier {
  /** Starts what it can for the next `verify`. */
  warmUp?(): void;
  /** What the tests say of the untouched fixture. A task with its own script needs no baseline. */
  baseline?(logFile?: string): Promise<{ baseline: Baseline; cached: boolean }>;
  verify(result: Tree, baseline: KnownBaseline, logFile?: string): Promise<Verified>;
  /** Opens a shell where `verify` would run the tests. */
  shell(result: Tree, baseline: Baseline | undefined, request: ShellRequest): Promise<Ending>;
  /** Ends what `warmUp` started. */
  close?(): void;
}
