import { usageError } from '../core/errors.js';
import { listSome } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import { buildKey, type SuiteRecord, trialsIn } from '../record/suite/suite.js';
import type { Broken, Comparison, Confirmation, Gate, Shift, TaskChange } from '../record/suite/summary.js';
import { type TaskId, type Trial, taskKey, taskLabel, turnedLive } from '../record/suite/trial.js';
import { groupBy, mean } from './basics.js';
import { caveatsOf, modelCaveats, unfinished, unsupportedCaveats } from './caveats.js';
import { confirm, FIRST_LEVEL, type FreshTrials, isFlip, provedFalls } from './confirm.js';
import { decide } from './decide.js';
import { rateOf } from './intervals.js';
import { isPaired, leftOutCaveats, type Match, matchTasks, scoresOf } from './match.js';
import { ownErrors, persistentErrors } from './own-errors.js';
import { brokeInReplay, decideExactly, replayTheSame } from './replays.js';
import { shardCaveats } from './shards.js';
import { judgedTrials } from './tally.js';
import { type Evidence, findDoubt } from './worst-case.js';

function changeOf(match: Match): TaskChange {
  const { a, b } = scoresOf(match);
  return { fixture: match.fixture, vars: match.vars, a, b, difference: rateOf(b) - rateOf(a) };
}

function shiftIn(matches: readonly Match[], measure: (trial: Trial) => number | null | undefined): Shift | null {
  const meanOf = (trials: Trial[]): number => mean(judgedTrials(trials).flatMap((trial) => measure(trial) ?? []));
  const measured = matches.map(({ a, b }) => ({ a: meanOf(a), b: meanOf(b) })).filter(({ a, b }) => a + b >= 0);
  if (measured.length === 0) return null;
  const [a, b] = [mean(measured.map((one) => one.a)), mean(measured.map((one) => one.b))];
  return { a, b, change: a > 0 ? b / a - 1 : null };
}

/** The fresh trials of each task, if the flips between these two suites are followed up. */
function freshTrials(a: SuiteRecord, b: SuiteRecord): FreshTrials | undefined {
  if (!a.confirmation || !b.confirmation) return undefined;
  // A baseline remembers only the last suite that it was confirmed against.
  const pairs = [a.confirmation.pair, b.confirmation.pair].map((pair) => Object.values(pair));
  if (!pairs.some((ids) => ids.includes(a.id) && ids.includes(b.id))) return undefined;
  const [inA, inB] = [groupBy(a.confirmation.runs, taskKey), groupBy(b.confirmation.runs, taskKey)];
  return {
    of: (task) => ({ a: inA.get(taskKey(task)) ?? [], b: inB.get(taskKey(task)) ?? [] }),
    fewest: Math.max(a.repeat, b.repeat),
  };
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

function brokenBy(evidence: Broken['evidence'], tasks: readonly TaskId[]): Broken[] {
  return tasks.map(({ fixture, vars }) => ({ fixture, vars, evidence }));
}

type Finding = Omit<Comparison, 'time_ms' | 'tokens' | 'cost' | 'caveats' | 'errors' | 'gate'>;

/** What the trials that have a result show. `erring` are the tasks on which only B has errors. */
function findOutcome({ matches, replayed, fresh }: Evidence, erring: readonly TaskId[]): Finding {
  const paired = matches.filter(isPaired);
  const fixtures = paired.map(changeOf);
  const isExact = replayed && !paired.some(({ a, b }) => [...a, ...b].some(turnedLive));
  const decision = isExact
    ? decideExactly(fixtures)
    : decide([...groupBy(fixtures, ({ fixture }) => fixture).values()], FIRST_LEVEL);
  const flipped = fixtures.filter(isFlip).sort((one, other) => one.difference - other.difference);
  const atOnce = [
    ...brokenBy('errors', erring),
    ...brokenBy('replay', replayed ? paired.filter(brokeInReplay) : []),
    ...brokenBy('trials', fresh || isExact ? [] : provedFalls(flipped, fixtures)),
  ];
  const first = { ...decision, ...(atOnce.length > 0 && { outcome: 'worse' as const }), fixtures, flipped };
  const confirmed = fresh && confirm(first, fresh);
  const later = confirmed?.confirmation.fixtures.filter(({ outcome }) => outcome === 'worse') ?? [];
  const broken = [...groupBy([...atOnce, ...brokenBy('fresh_trials', later)], taskKey).values()].map(([one]) => one);
  return { ...first, ...confirmed, broken };
}

function unsettled(confirmation: Confirmation | undefined): Note[] {
  const names = confirmation?.fixtures.filter(({ outcome }) => outcome === 'unsettled').map(taskLabel) ?? [];
  const message = `too few fresh trials have a verdict to settle: ${listSome(names)}`;
  return names.length > 0 ? [{ code: 'unsettled', message, hint: '`dogfood resume` runs what is missing.' }] : [];
}

function sideCaveats(a: SuiteRecord, b: SuiteRecord): Note[] {
  const same = buildKey(a.provenance) === buildKey(b.provenance) && a.plans_digest === b.plans_digest;
  const own = (name: string, side: SuiteRecord): Note[] =>
    [...shardCaveats([side]), ...unfinished([side]), ...caveatsOf(trialsIn(side), side.set_aside)].map((note) => ({
      ...note,
      message: `in ${name}, ${note.message}`,
    }));
  return [
    ...unsupportedCaveats([a, b]),
    ...(same ? [{ code: 'same_build', message: 'A and B are the same build, started in the same way' }] : []),
    ...modelCaveats(trialsIn(a), trialsIn(b)),
    ...own('A', a),
    ...own('B', b),
  ];
}

/** These may not be B's fault, but nothing shows that. */
function unexplainedErrors(b: SuiteRecord): Note | undefined {
  const names = [...new Set(persistentErrors(b).map(taskLabel))];
  const message = `B could be worse, since it has errors that a retry does not mend on ${listSome(names)}`;
  const hint = 'Mend the cause, and run `dogfood resume`.';
  return names.length > 0 ? { code: 'could_be_worse', message, hint } : undefined;
}

/** If neither side ever passes, as when a shared setting breaks both, no regression could have shown. */
function noPass(runs: SuiteRecord['runs']): Note | undefined {
  if (runs.some(({ verdict }) => verdict === 'passed')) return undefined;
  const hint = 'Both sides run with the current [model] and [sandbox]. Check those, or add a fixture that passes.';
  return { code: 'nothing_passed', message: 'no trial of either side passed, so nothing shows that B works', hint };
}

function gateOf({ outcome, broken }: Finding, doubt: () => Note | undefined): Gate {
  if (outcome === 'worse') {
    const message = broken.length > 0 ? `B broke ${listSome(broken.map(taskLabel))}` : 'B passes less often than A';
    return { verdict: 'failed', reason: { code: 'worse', message } };
  }
  const reason = doubt();
  if (reason) return { verdict: 'error', reason };
  return { verdict: 'passed', reason: { code: 'not_shown_worse', message: 'B is not shown to be worse' } };
}

/** B against A. Undefined when no task has a verdict on both sides. */
export function compareSides(a: SuiteRecord, b: SuiteRecord): Comparison | undefined {
  refuseMixed(a, b);
  const matches = matchTasks(a, b);
  const errors = ownErrors(a, b);
  const [own, proved] = [new Set(errors.all), new Set(errors.proved)];
  const erring = matches.filter((match) => match.a.length > 0 && match.b.some((trial) => proved.has(trial)));
  const asFailure = (trial: Trial): Trial => (own.has(trial) ? { ...trial, verdict: 'failed' } : trial);
  const judged = matches.map((match) => ({ ...match, b: match.b.map(asFailure) }));
  if (!judged.some(isPaired)) return undefined;
  const evidence = { matches: judged, replayed: replayTheSame(a, b), fresh: freshTrials(a, b) };
  const finding = findOutcome(evidence, erring);
  const errorsIn = ({ runs }: SuiteRecord): number => runs.length - judgedTrials(runs).length;
  return {
    ...finding,
    errors: { a: errorsIn(a), b: errorsIn(b) },
    gate: gateOf(
      finding,
      () => unfinished([a, b])[0] ?? unexplainedErrors(b) ?? findDoubt(evidence) ?? noPass([...a.runs, ...b.runs]),
    ),
    time_ms: shiftIn(matches, (trial) => trial.duration_ms),
    tokens: shiftIn(matches, ({ usage }) => usage && usage.input_tokens + usage.output_tokens),
    cost: shiftIn(matches, ({ usage }) => usage?.cost),
    caveats: [...unsettled(finding.confirmation), ...leftOutCaveats(judged), ...sideCaveats(a, b)],
  };
}

export function nothingInCommon(a: SuiteRecord, b: SuiteRecord): Error {
  const why = leftOutCaveats(matchTasks(a, b)).map(({ message }) => `; ${message}`);
  const message = `the suites ${a.id} and ${b.id} have no fixture to compare${why.join('')}`;
  return usageError('nothing_to_compare', message, 'Run both on the same fixtures, with the same --matrix.');
}
