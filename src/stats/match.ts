import { listSome } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import type { SuiteRecord } from '../record/suite/suite.js';
import { type TaskId, type Trial, taskKey, taskLabel } from '../record/suite/trial.js';
import { groupBy } from './basics.js';
import type { Pair } from './intervals.js';
import { scoreOf } from './tally.js';

/** The trials of one task on each side. A side that lacks the task has none. */
export interface Match extends TaskId {
  a: Trial[];
  b: Trial[];
  /** The fixture differs between the suites, so A's trials are of another task, and `a` is empty. */
  edited: boolean;
}

export function matchTasks(a: SuiteRecord, b: SuiteRecord): Match[] {
  const digests = new Map(a.fixtures.map(({ name, digest }) => [name, digest]));
  const changed = b.fixtures.filter(({ name, digest }) => (digests.get(name) ?? digest) !== digest);
  const edits = new Set(changed.map(({ name }) => name));
  const [inA, inB] = [groupBy(a.runs, taskKey), groupBy(b.runs, taskKey)];
  return Array.from(groupBy([...a.runs, ...b.runs], taskKey), ([key, [{ fixture, vars }]]) => {
    const edited = edits.has(fixture);
    return { fixture, vars, edited, a: (!edited && inA.get(key)) || [], b: inB.get(key) ?? [] };
  });
}

export function scoresOf({ a, b }: Pick<Match, 'a' | 'b'>): Pair {
  return { a: scoreOf(a), b: scoreOf(b) };
}

/** Whether both sides have a verdict on the task. */
export function isPaired(match: Match): boolean {
  const { a, b } = scoresOf(match);
  return a.trials > 0 && b.trials > 0;
}

export function leftOutCaveats(matches: readonly Match[]): Note[] {
  const note = (code: string, why: string, names: string[]): Note[] =>
    names.length > 0 ? [{ code, message: `left out, ${why}: ${listSome([...new Set(names)])}` }] : [];
  const edited = matches.filter((match) => match.edited).map(({ fixture }) => fixture);
  const lone = matches.filter((match) => !match.edited && !isPaired(match)).map(taskLabel);
  return [
    ...note('fixture_changed', 'as the fixture differs between the suites', edited),
    ...note('not_paired', 'for want of a verdict on both sides', lone),
  ];
}
