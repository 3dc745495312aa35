import { listSome } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import { type Trial, taskLabel } from '../record/suite/trial.js';
import { groupBy } from './basics.js';
import { FIRST_LEVEL, FLIP_LEVEL, type FreshTrials, freshRepeat, isFlip } from './confirm.js';
import { decide } from './decide.js';
import { fallTest } from './exact.js';
import { type Pair, rateOf } from './intervals.js';
import { isPaired, type Match, scoresOf } from './match.js';
import { replayPairs } from './replays.js';

// Could B be worse, had every trial given a result? Each one that did not is taken as a pass of A or a failure of B.
// Every test here only gets more significant as A gains or B loses, so this one case covers all the others.

export interface Evidence {
  matches: Match[];
  /** The two sides replayed the same recording. */
  replayed: boolean;
  /** Undefined unless flips are followed up. */
  fresh: FreshTrials | undefined;
}

function isUnknown({ verdict, unconfirmed }: Trial): boolean {
  return verdict === 'error' || unconfirmed === true;
}

const mayPass = (trial: Trial): boolean => isUnknown(trial) || trial.verdict === 'passed';
const mayFail = (trial: Trial): boolean => isUnknown(trial) || trial.verdict !== 'passed';

/** By default, a side that lacks the task is given as many trials as the other has. */
function atWorst({ a, b }: Pick<Match, 'a' | 'b'>, count?: number): Pair {
  const [ofA, ofB] = [count ?? (a.length || b.length), count ?? (b.length || a.length)];
  return {
    a: { passed: ofA - a.slice(0, ofA).filter((trial) => !mayPass(trial)).length, trials: ofA },
    b: { passed: b.slice(0, ofB).filter((trial) => !mayFail(trial)).length, trials: ofB },
  };
}

function lacksResults({ a, b }: Pick<Match, 'a' | 'b'>): boolean {
  return a.length === 0 || b.length === 0 || a.some(isUnknown) || b.some(isUnknown);
}

function couldLoseOverall(matches: readonly Match[]): boolean {
  const fixtures = [...groupBy(matches, ({ fixture }) => fixture).values()];
  const pairs = fixtures.map((tasks) => tasks.map((task) => atWorst(task)));
  // The number of fixtures chooses the test, and errors may have changed that number.
  const counts = new Set([fixtures.length, fixtures.filter((tasks) => tasks.some(isPaired)).length]);
  return [...counts].some((count) => decide(pairs, FIRST_LEVEL, count).outcome === 'worse');
}

/** Errors also hide how many tasks flipped, which sets each flip's level and number of fresh trials. So try them all. */
function couldBreak({ matches, fresh }: Evidence): (match: Match) => boolean {
  const mostFlips = matches.filter((match) => lacksResults(match) || isFlip(scoresOf(match))).length;
  const [fewest = 0, most = 0] = fresh ? [1, mostFlips].map((flips) => freshRepeat(flips, fresh.fewest)) : [];
  const counts = Array.from({ length: most - fewest + 1 }, (_, step) => fewest + step);
  return (match) => {
    const first = atWorst(match);
    if (!isFlip(first) || rateOf(first.b) > rateOf(first.a)) return false;
    const tested = fresh ? counts.map((count) => atWorst(fresh.of(match), count)) : [first];
    return tested.some((pair) => fallTest(pair) <= FLIP_LEVEL);
  };
}

function couldBreakInReplay(match: Match): boolean {
  if (match.a.length === 0) return match.b.some(mayFail);
  if (match.b.length === 0) return match.a.some(mayPass);
  return replayPairs(match).some(([a, b]) => mayPass(a) && mayFail(b));
}

/** Why a comparison that did not find B worse cannot clear it either, if that is so. */
export function findDoubt(evidence: Evidence): Note | undefined {
  const { replayed, fresh } = evidence;
  const matches = evidence.matches.filter(({ a, b }) => a.length + b.length > 0);
  const hasFreshErrors = (match: Match): boolean =>
    fresh !== undefined && Object.values(fresh.of(match)).flat().some(isUnknown);
  const open = matches.filter((match) => lacksResults(match) || hasFreshErrors(match));
  if (open.length === 0) return undefined;
  const couldLose =
    (replayed && matches.some(couldBreakInReplay)) ||
    matches.some(couldBreak({ ...evidence, matches })) ||
    couldLoseOverall(matches);
  if (!couldLose) return undefined;
  const isLone = open.some(({ a, b }) => a.length === 0 || b.length === 0);
  return {
    code: 'could_be_worse',
    message: `B could be worse, since results are missing for ${listSome(open.map(taskLabel))}`,
    hint: isLone ? 'Run both suites on the same fixtures.' : 'Mend the cause, and run `dogfood resume`.',
  };
}
