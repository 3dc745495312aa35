import type { Rounds } from '../../record/plan.js';
import type { Round, RunRecord } from '../../record/run.js';

export type Progress = Pick<RunRecord, 'rounds' | 'baseline' | 'verification' | 'tampered'>;
export type NextStep = 'go_on' | 'done' | 'stalled' | 'rounds_used_up';

/** A round that was cut off is no finished round: `resume` plays it again under the same number. */
export function isFinished({ stop }: Pick<Round, 'stop'>): boolean {
  return stop !== 'cancelled' && stop !== 'lost';
}

/** A round that ended in the model's error is tested, but it ends the run, and `resume` plays it again too. */
export function survivesResume(round: Round): boolean {
  return isFinished(round) && !round.error;
}

/** Progress is more passing tests than ever before. Where tests cannot be counted, it is any changed file. */
function lastProgress({ rounds, baseline, verification }: Progress): number {
  const counted = verification !== null && !['exit-code', 'reward'].includes(verification.strength);
  let best = baseline?.passed ?? 0;
  let last = 0;
  for (const { round, tests, files_changed } of rounds) {
    if (counted ? (tests?.passed ?? 0) > best : files_changed > 0) last = round;
    best = Math.max(best, tests?.passed ?? 0);
  }
  return last;
}

/** What follows the rounds so far. Those up to `resumedAfterRound` do not count towards a stall. */
export function nextStep(
  { max, prompts, stall_after = Infinity }: Rounds,
  progress: Progress,
  resumedAfterRound = 0,
): NextStep {
  const { rounds, verification, tampered } = progress;
  const last = rounds.at(-1);
  if (!last) return 'go_on';
  if (!survivesResume(last) || tampered.length > 0) return 'done';
  const justResumed = last.round === resumedAfterRound;
  if (!justResumed && (last.stop === 'budget' || verification?.outcome === 'error')) return 'done';
  if (verification?.reasons.some(({ code }) => code === 'min_reward')) return 'done';
  const passes = verification?.outcome === 'passed';
  // The last step's reward is a result, which more rounds would not change.
  if (last.round >= max && prompts && last.rewards) return 'done';
  if (last.round >= max) return max > 1 && verification && !passes ? 'rounds_used_up' : 'done';
  if (prompts || justResumed) return 'go_on';
  if (passes) return 'done';
  return last.round - Math.max(resumedAfterRound, lastProgress(progress)) >= stall_after ? 'stalled' : 'go_on';
}
