import type { Rounds } from '../../record/run/plan.js';
import { roundPrompt } from './round-prompts.js';
import type { DriverChoice, NoMoreRounds, RoundsSoFar } from './types.js';

/** Progress is more passing tests than ever before. Where tests cannot be counted, it is any changed file. */
function lastRoundWithProgress({ rounds, baseline, verification }: RoundsSoFar): number {
  const counted = verification !== null && !['exit-code', 'reward'].includes(verification.strength);
  let best = baseline?.passed ?? 0;
  let last = 0;
  for (const { round, tests, files_changed } of rounds) {
    if (counted ? (tests?.passed ?? 0) > best : files_changed > 0) last = round;
    best = Math.max(best, tests?.passed ?? 0);
  }
  return last;
}

function ending({ max, stall_after = Infinity }: Rounds, progress: RoundsSoFar): NoMoreRounds | undefined {
  const { rounds, verification, resumedAfterRound } = progress;
  const passes = verification?.outcome === 'passed';
  if (rounds.length >= max) return verification && !passes ? { gaveUp: 'rounds_used_up' } : {};
  // A new run, and one that was just resumed, always gets a round.
  if (rounds.length === resumedAfterRound) return undefined;
  if (passes) return {};
  const idleRounds = rounds.length - Math.max(resumedAfterRound, lastRoundWithProgress(progress));
  return idleRounds >= stall_after ? { gaveUp: 'stalled' } : undefined;
}

/** Round after round on one task, until its tests pass or no longer improve. */
export const untilPassed: DriverChoice = (plan) => {
  if (plan.rounds.max === 1) return undefined;
  return {
    samplePrompts: [roundPrompt(plan, 1), roundPrompt(plan, 2)],
    next: async (progress) =>
      ending(plan.rounds, progress) ?? { prompt: roundPrompt(plan, progress.rounds.length + 1, progress.visible) },
  };
};
