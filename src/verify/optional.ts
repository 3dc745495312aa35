// `[verify] optional` names tests that need not pass. Ids hold brackets and slashes, so only `*` is special.
import type { TestCounts } from '../record/run/tests.js';
import type { Results } from './results/results.js';
import type { Attempt } from './runner/attempt.js';

/** An attempt whose `results` hold no optional test. */
export interface TestRun extends Attempt {
  /** Of all the tests. */
  counts: TestCounts;
  optionalFailures: string[];
}

/** What may follow a file's name in a pattern that covers all of its tests. */
const ALL_OF_A_FILE = /(?:::| > |\.)\*$/;

/** Takes each piece at its first fit, so no pattern can make it backtrack. */
function matches(pattern: string, id: string): boolean {
  const [first = '', ...rest] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'));
  const last = rest.pop();
  if (last === undefined) return id === first;
  if (!id.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = id.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return id.slice(at).endsWith(last);
}

/** The pattern for one test, given every id that it has had. Where they differ, the rest is `*`. */
export function patternFor([id = '', ...others]: string[]): string {
  const words = id.split(/(?<=[^\w-])/);
  const shared = words.findIndex((_, at) => others.some((other) => !other.startsWith(words.slice(0, at + 1).join(''))));
  const plain = (shared < 0 ? id : words.slice(0, shared).join('')).replaceAll('*', '\\*');
  return others.every((other) => other === id) ? plain : `${plain}*`;
}

/** Takes the optional tests and files out of the results, and returns those of them that failed. */
function removeOptional(results: Results, patterns: string[]): string[] {
  if (patterns.length === 0) return [];
  const filePatterns = [...patterns, ...patterns.map((pattern) => pattern.replace(ALL_OF_A_FILE, ''))];
  const failed: string[] = [];
  for (const [id, { status }] of results.tests) {
    if (!patterns.some((pattern) => matches(pattern, id))) continue;
    results.tests.delete(id);
    if (status === 'failed') failed.push(id);
  }
  for (const [file, status] of results.files) {
    if (!filePatterns.some((pattern) => matches(pattern, file))) continue;
    results.files.delete(file);
    if (status === 'broken') failed.push(file);
  }
  return failed;
}

export function withoutOptional(attempt: Attempt, patterns: string[] = []): TestRun {
  const { counts } = attempt.results;
  return { ...attempt, counts, optionalFailures: removeOptional(attempt.results, patterns) };
}

/** A runner's exit code does not say which tests it is about, so a failed optional test explains it. */
export function exitedWell({ ending, optionalFailures }: TestRun): boolean {
  return ending.exitCode === 0 || (ending.stop === 'exited' && optionalFailures.length > 0);
}
