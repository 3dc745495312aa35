import { usageError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import type { Note } from '../record/common.js';
import { buildKey, placedRuns, type SuiteRecord } from '../record/suite.js';
import type { Comparison, Confirmation, Shift, TaskChange } from '../record/summary.js';
import { type Task, type Trial, taskKey, taskLabel } from '../record/trial.js';
import { groupBy, mean } from './basics.js';
import { caveatsOf, unfinished, unsupportedCaveats } from './caveats.js';
import { confirm, FIRST_LEVEL } from './confirm.js';
import { decide } from './decide.js';
import { type Pair, rateOf, type Score } from './intervals.js';
import { shardCaveats } from './shards.js';
import { countedTrials, scoreOf } from './tally.js';

/** The trials of one task that count, on each side. */
type Match = Record<'a' | 'b', [Trial, ...Trial[]]>;

/** A name is not enough: a fixture that was edited between two suites is another task. */
function editedFixtures(a: SuiteRecord, b: SuiteRecord): Set<string> {
  const digests = new Map(a.fixtures.map(({ name, digest }) => [name, digest]));
  const edited = b.fixtures.filter(({ name, digest }) => (digests.get(name) ?? digest) !== digest);
  return new Set(edited.map(({ name }) => name));
}

function matchTasks(a: SuiteRecord, b: SuiteRecord): { matches: Match[]; leftOut: Note[] } {
  const edited = editedFixtures(a, b);
  const usable = ({ runs }: SuiteRecord): Trial[] => runs.filter(({ fixture }) => !edited.has(fixture));
  const [inA, inB] = [groupBy(countedTrials(usable(a)), taskKey), groupBy(countedTrials(usable(b)), taskKey)];
  const matches: Match[] = [];
  const lone: string[] = [];
  for (const [key, [task]] of groupBy([...usable(a), ...usable(b)], taskKey)) {
    const [ofA, ofB] = [inA.get(key), inB.get(key)];
    if (ofA && ofB) matches.push({ a: ofA, b: ofB });
    else lone.push(taskLabel(task));
  }
  const note = (code: string, why: string, names: string[]): Note[] =>
    names.length > 0 ? [{ code, message: `left out, ${why}: ${listSome(names)}` }] : [];
  const leftOut = [
    ...note('fixture_changed', 'as the fixture differs between the suites', [...edited]),
    ...note('not_paired', 'for want of a verdict on both sides', lone),
  ];
  return { matches, leftOut };
}

function changeOf(match: Match): TaskChange {
  const [{ fixture, vars }] = match.a;
  const [a, b] = [scoreOf(match.a), scoreOf(match.b)];
  return { fixture, vars, a, b, difference: rateOf(b) - rateOf(a) };
}

/** The majority changed sides, or went from all to half: one odd trial among many is not a flip. */
function isFlip({ a, b, difference }: TaskChange): boolean {
  return (rateOf(a) - 0.5) * (rateOf(b) - 0.5) < 0 || Math.abs(difference) >= 0.5;
}

function shiftIn(matches: readonly Match[], measure: (trial: Trial) => number | null | undefined): Shift | null {
  const meanOf = (trials: Trial[]): number => mean(trials.flatMap((trial) => measure(trial) ?? []));
  const measured = matches.map(({ a, b }) => ({ a: meanOf(a), b: meanOf(b) })).filter(({ a, b }) => a + b >= 0);
  if (measured.length === 0) return null;
  const [a, b] = [mean(measured.map((one) => one.a)), mean(measured.map((one) => one.b))];
  return { a, b, change: a > 0 ? b / a - 1 : null };
}

function sameness(a: SuiteRecord, b: SuiteRecord): Note[] {
  const same = buildKey(a.provenance) === buildKey(b.provenance) && a.plans_digest === b.plans_digest;
  return same ? [{ code: 'same_build', message: 'A and B are the same build, started in the same way' }] : [];
}

/** Gives the scores of a task's first so many fresh trials, if these two suites were compared with --confirm. */
function freshScores(a: SuiteRecord, b: SuiteRecord): ((task: Task, most: number) => Pair) | undefined {
  if (!a.confirmation || !b.confirmation) return undefined;
  // A baseline remembers only the last suite that it was confirmed against.
  const pairs = [a.confirmation.pair, b.confirmation.pair].map((pair) => Object.values(pair));
  if (!pairs.some((ids) => ids.includes(a.id) && ids.includes(b.id))) return undefined;
  const [inA, inB] = [groupBy(a.confirmation.runs, taskKey), groupBy(b.confirmation.runs, taskKey)];
  return (task, most) => {
    const scoreIn = (side: typeof inA): Score => scoreOf(side.get(taskKey(task))?.slice(0, most) ?? []);
    return { a: scoreIn(inA), b: scoreIn(inB) };
  };
}

function unsettled(confirmation: Confirmation | undefined): Note[] {
  const names = confirmation?.fixtures.filter(({ outcome }) => outcome === 'unsettled').map(taskLabel) ?? [];
  const message = `too few fresh trials have a verdict to settle: ${listSome(names)}`;
  return names.length > 0 ? [{ code: 'unsettled', message, hint: '`dogfood resume` runs what is missing.' }] : [];
}

/** A replay cannot fail as a model does, and pays nothing, so any difference would be one of method. */
function refuseMixed(a: SuiteRecord, b: SuiteRecord): void {
  const [first, second] = [a, b].map(({ runs, replay }) => Boolean(replay) || runs.some((trial) => trial.replay));
  if (first === second) return;
  const [replayed, live] = first ? [a, b] : [b, a];
  const message = `${replayed.id} is a replay, and cannot be compared with the live trials of ${live.id}`;
  throw usageError(
    'replayed_and_live',
    message,
    'Replay it with both builds: `dogfood compare git:REF . --replay SUITE`.',
  );
}

/** B against A. Undefined when no task has a verdict on both sides. */
export function compareSides(a: SuiteRecord, b: SuiteRecord): Comparison | undefined {
  refuseMixed(a, b);
  const { matches, leftOut } = matchTasks(a, b);
  if (matches.length === 0) return undefined;
  const fixtures = matches.map(changeOf);
  const caveatsFor = (name: string, side: SuiteRecord): Note[] =>
    [...shardCaveats([side]), ...unfinished([side]), ...caveatsOf(placedRuns(side))].map((note) => ({
      ...note,
      message: `in ${name}, ${note.message}`,
    }));
  const fresh = freshScores(a, b);
  const first = {
    ...decide([...groupBy(fixtures, ({ fixture }) => fixture).values()], fresh && FIRST_LEVEL),
    fixtures,
    flipped: fixtures.filter(isFlip).sort((one, other) => one.difference - other.difference),
  };
  const confirmed = fresh && confirm(first, Math.max(a.repeat, b.repeat), fresh);
  return {
    ...first,
    ...confirmed,
    time_ms: shiftIn(matches, (trial) => trial.duration_ms),
    tokens: shiftIn(matches, ({ usage }) => usage && usage.input_tokens + usage.output_tokens),
    cost: shiftIn(matches, ({ usage }) => usage?.cost),
    caveats: [
      ...unsettled(confirmed?.confirmation),
      ...leftOut,
      ...unsupportedCaveats([a, b]),
      ...sameness(a, b),
      ...caveatsFor('A', a),
      ...caveatsFor('B', b),
    ],
  };
}

export function nothingInCommon(a: SuiteRecord, b: SuiteRecord): Error {
  const why = matchTasks(a, b).leftOut.map(({ message }) => `; ${message}`);
  const message = `the suites ${a.id} and ${b.id} have no fixture to compare${why.join('')}`;
  return usageError('nothing_to_compare', message, 'Run both on the same fixtures, with the same --matrix.');
}
