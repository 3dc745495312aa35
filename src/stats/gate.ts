import { plural } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import { Grid } from '../record/suite/grid.js';
import type { SuiteRecord } from '../record/suite/suite.js';
import type { Gate, Summary } from '../record/suite/summary.js';
import { sum } from './basics.js';
import { isGap, unfinished } from './caveats.js';
import { percent } from './wording.js';

/** With these caveats, the rate is not that of one build on all that was named. */
const MIXTURES = ['mixed_builds', 'repeated_shards', 'replays_apart'];

/** The trials that a suite would have had of the tasks which dogfood cannot run. */
function unsupportedTrials(suite: SuiteRecord): number {
  return new Grid(suite.unsupported ?? [], suite).slots().length;
}

/** It passes only if it would with every error, and every trial that could not run, counted as a failure. */
function rateGate({ passed, trials, errors }: Summary, unsupported: number, minimum = 1): Gate {
  const least = `the minimum is ${Number((minimum * 100).toFixed(6))}%`;
  if (passed / trials < minimum) return { verdict: 'failed', reason: { code: 'below_minimum', message: least } };
  const atWorst = passed / (trials + errors + unsupported);
  if (trials > 0 && atWorst >= minimum) return { verdict: 'passed', reason: { code: 'minimum_met', message: least } };
  const against = [
    ...(errors > 0 ? [plural(errors, 'error')] : []),
    ...(unsupported > 0 ? [`${plural(unsupported, 'trial')} of unsupported tasks`] : []),
  ];
  const rate = `${percent(atWorst)} passed with ${against.join(' and ')} counted, and ${least}`;
  const reason = {
    code: 'too_many_errors',
    message: trials > 0 ? rate : 'no trial has a verdict',
    hint: errors > 0 ? 'Mend the cause, and run `dogfood resume`.' : 'Name only the tasks that dogfood can run.',
  };
  return { verdict: 'error', reason };
}

/** Without a minimum, every trial must pass. */
export function suiteGate(suite: SuiteRecord): Gate {
  const { summary, stopped, finished_at, planned, min_pass_rate } = suite;
  const running = finished_at ? undefined : { code: 'unfinished', message: 'the suite has not finished' };
  const gap = unfinished([suite])[0] ?? stopped ?? running ?? summary.caveats.find(isGap);
  if (gap) return { verdict: 'error', reason: gap };
  // As with `--failed` after a suite that passed, or with more shards than trials.
  if (planned + summary.trials + summary.errors === 0) {
    return { verdict: 'passed', reason: { code: 'nothing_to_run', message: 'there was nothing to run' } };
  }
  return rateGate(summary, unsupportedTrials(suite), min_pass_rate);
}

/** For figures that add up `suites` and perhaps lone runs. */
export function reportGate(
  summary: Summary,
  suites: readonly SuiteRecord[],
  caveats: readonly Note[],
  minimum: number,
): Gate {
  const empty = summary.trials + summary.errors === 0 ? { code: 'no_trials', message: 'there is no trial' } : undefined;
  const gap = caveats.find((caveat) => isGap(caveat) || MIXTURES.includes(caveat.code)) ?? empty;
  return gap ? { verdict: 'incomplete', reason: gap } : rateGate(summary, sum(suites.map(unsupportedTrials)), minimum);
}
