import type { DriverChoice, NoMoreRounds, RoundsSoFar } from './types.js';

function ending({ rounds, verification }: RoundsSoFar): NoMoreRounds {
  // The last step's reward is a result, which more rounds would not change.
  const isUnfinished =
    rounds.length > 1 && !rounds.at(-1)?.rewards && verification && verification.outcome !== 'passed';
  return isUnfinished ? { gaveUp: 'rounds_used_up' } : {};
}

/** A fixed list of prompts, one for each round. */
export const steps: DriverChoice = ({ rounds: { prompts, max, timeouts_ms } }) =>
  prompts && {
    samplePrompts: prompts.slice(0, max),
    fixedRounds: prompts.length,
    async next(progress) {
      if (progress.verification?.reasons.some(({ code }) => code === 'min_reward')) return {};
      const done = progress.rounds.length;
      const prompt = done < max ? prompts[done] : undefined;
      return prompt === undefined ? ending(progress) : { prompt, timeoutMs: timeouts_ms?.[done] ?? undefined };
    },
  };
