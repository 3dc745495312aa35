import type { Plan } from '../../record/run/plan.js';
import type { Driver, NextRound, NoMoreRounds } from './types.js';

/** One round, whose prompt is the task's own. */
export function once({ prompt }: Pick<Plan, 'prompt'>): Driver {
  return {
    samplePrompts: [prompt],
    next: async ({ rounds }): Promise<NextRound | NoMoreRounds> => (rounds.length === 0 ? { prompt } : {}),
  };
}
