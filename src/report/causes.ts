import type { Note, Verdict } from '../record/common.js';
import type { RunRecord } from '../record/run/run.js';
import { type TrialResult, taskLabel } from '../record/suite/trial.js';
import { groupBy } from '../stats/basics.js';
import { failedTests, firstLines } from './failed-tests.js';
import { clip } from './model.js';
import { readTrial } from './read/folder.js';
import { badEnding, type LastOutput, readLastOutput } from './read/last-output.js';
import { withoutColours } from './read/room.js';

const DETAIL_LINES = 3;
const LONGEST_LINE = 300;
/** These reasons speak of the tests as a whole, so a test's own message says more. */
const ABOUT_TESTS = /^(tests_(failed|not_loaded|missing)|stalled|rounds_used_up)$/;

/** Why one trial did not pass, in a few lines. */
export interface Explanation {
  title: string;
  detail: string[];
  /** The detail is from a test's message, and not from a log. */
  quotesTest?: boolean;
}

export interface Cause extends Explanation {
  verdict: Verdict;
  /** The first is the one that the explanation is taken from. */
  trials: [TrialResult, ...TrialResult[]];
}

/** Tests fail after a crash too, but the crash is the cause. */
function mainReason(record: RunRecord): Note | undefined {
  return (record.verdict === 'failed' && badEnding(record)) || record.reasons[0];
}

function explain(record: RunRecord, [output]: LastOutput[]): Explanation {
  const reason = mainReason(record);
  const title = reason?.message ?? record.verdict;
  const [test, other] = failedTests(record.verification);
  if (test?.message && ABOUT_TESTS.test(reason?.code ?? '')) {
    const failed = `${test.id}${other ? ' and others' : ''} failed`;
    const detail = firstLines(withoutColours(test.message), DETAIL_LINES);
    return { title: record.verdict === 'failed' ? failed : `${title}; ${failed}`, detail, quotesTest: true };
  }
  if (output?.from !== 'tool call') return { title, detail: output?.lines.slice(-DETAIL_LINES) ?? [] };
  return { title: `${title}, during a tool call`, detail: output.lines.slice(0, DETAIL_LINES) };
}

export function explainTrial(trial: TrialResult): Explanation {
  const remembered = { title: trial.reason?.message ?? trial.verdict, detail: [] };
  // A run that was resumed or altered since no longer says why the trial ended as it did.
  const read = readTrial(trial, (folder, record) =>
    record.verdict === trial.verdict && !trial.unconfirmed
      ? explain(record, readLastOutput(folder, record))
      : remembered,
  );
  const found = typeof read === 'string' ? remembered : read;
  const short = (line: string): string => clip(line, LONGEST_LINE);
  return { ...found, title: short(firstLines(found.title, 1).join('')), detail: found.detail.map(short) };
}

/** Times, addresses and counters differ between two trials that failed in the same way. */
function keyOf({ verdict, title, detail }: Omit<Cause, 'trials'>): string {
  return JSON.stringify([verdict, title, detail.join('\n').replace(/0x[\da-f]+|\d+/gi, '0')]);
}

/** The trials that did not pass, grouped by why. The commonest cause comes first. */
export function causesOf(trials: readonly TrialResult[]): Cause[] {
  const explained = trials
    .filter(({ verdict }) => verdict !== 'passed')
    .map((trial) => ({ ...explainTrial(trial), verdict: trial.verdict, trial }));
  return [...groupBy(explained, keyOf).values()]
    .map(([{ trial, ...first }, ...rest]): Cause => ({ ...first, trials: [trial, ...rest.map((one) => one.trial)] }))
    .sort((a, b) => b.trials.length - a.trials.length);
}

export function taskLabelsOf({ trials }: Cause): string[] {
  return [...new Set(trials.map(taskLabel))];
}
