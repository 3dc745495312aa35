import { KIB } from '../../core/text/units.js';
import { FILES, type RunFolder } from '../../evidence/store/folder.js';
import type { Note } from '../../record/common.js';
import type { RunRecord } from '../../record/run/run.js';
import { clip } from '../model.js';
import { endOfLog } from './logs.js';
import { unansweredCall } from './transcript.js';

const MOST_LINES = 6;
const LONGEST_LINE = 300;

/** The last that was said before something went wrong. */
export interface LastOutput {
  from: 'tool call' | 'stderr' | 'stdout' | 'test log';
  lines: string[];
  /** For a tool call, its step in the transcript. */
  step?: number;
}

/** The reason that says that the subject crashed or was stopped, if it was. */
export function badEnding({ reasons, rounds }: RunRecord): Note | undefined {
  const codes = ['unexpected_exit', 'unexpected_stop', rounds.at(-1)?.stop];
  return reasons.find(({ code }) => codes.includes(code));
}

function linesOf(text: string): string[] {
  return text.split('\n').flatMap((line) => (line.trim() === '' ? [] : clip(line.trimEnd(), LONGEST_LINE)));
}

/** Node and Java print the error first, so a long trace after it would push it out of sight. */
function endBeforeTrace(lines: string[]): number {
  const error = lines.findLastIndex((line) => !/^(\s|\}$|Node\.js v)/.test(line));
  return /^\s+at /.test(lines[error + 1] ?? '') ? error + 3 : lines.length;
}

function lastLines(folder: RunFolder, from: LastOutput['from'], file: string): LastOutput[] {
  const all = linesOf(endOfLog(folder, file, 8 * KIB).text);
  const lines = all.slice(0, endBeforeTrace(all)).slice(-MOST_LINES);
  return lines.length > 0 ? [{ from, lines }] : [];
}

function ofSubject(folder: RunFolder, record: RunRecord): LastOutput[] {
  const [stderr, stdout] = [lastLines(folder, 'stderr', FILES.stderr), lastLines(folder, 'stdout', FILES.stdout)];
  if (record.rounds.at(-1)?.stop === 'exited') return stderr.length > 0 ? stderr : stdout;
  const call = unansweredCall(folder);
  if (!call) return [...stdout, ...stderr];
  return [{ from: 'tool call', lines: linesOf(call.text).slice(0, MOST_LINES), step: call.step }, ...stderr];
}

/** What explains a subject that crashed or was stopped, and tests that failed without a message. */
export function readLastOutput(folder: RunFolder, record: RunRecord): LastOutput[] {
  const { verification } = record;
  if (badEnding(record)) return ofSubject(folder, record);
  if (!verification || verification.outcome === 'passed' || verification.failures?.length) return [];
  return lastLines(folder, 'test log', FILES.testLog);
}
