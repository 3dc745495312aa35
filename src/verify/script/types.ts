import type { Note } from '../../record/common.js';
import type { Rewards } from '../../record/grader.js';
import type { LogEntry } from './test-logs.js';

export type GradedTest = LogEntry;

/** What one run of a task's own test script shows. */
export interface Grade {
  /** What gave the results of single tests, if there are any. */
  runner: string | null;
  /** The tests that count. */
  tests: GradedTest[];
  /** Those of them that pass untouched, where the task says so. */
  passedBefore?: readonly string[];
  /** Those of the task so far, and those of this step alone. */
  rewards?: Rewards | undefined;
  roundRewards?: Rewards | undefined;
  /** Why it is no pass. */
  failures: Note[];
  /** Why the script gave no result that could be held against the subject. */
  error?: Note | undefined;
  warnings: Note[];
}

/** Follows one run of a test script. */
export interface GradeReader {
  /** Gets each line of the output. */
  line(text: string): void;
  /** `logs` gives the host folder with `verifier/`, as the script left it in /logs. `finished` is false if a limit ended it. */
  grade(logs: () => Promise<string>, finished: boolean): Promise<Grade>;
}
