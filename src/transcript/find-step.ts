import { usageError } from '../core/errors.js';
import type { Conversation, Step, Trajectory } from '../record/model/trajectory.js';

export function conversationsOf(trajectory: Trajectory): Conversation[] {
  return [trajectory, ...(trajectory.subagent_trajectories ?? [])];
}

/** `12` is a step of the main conversation, and `2.5` is step 5 of conversation 2. */
export function findStep(trajectory: Trajectory, label: string): Step {
  const [, conversation = 1, number] = /^(?:(\d+)\.)?(\d+)$/.exec(label) ?? [];
  const step = conversationsOf(trajectory)[Number(conversation) - 1]?.steps[Number(number) - 1];
  if (step) return step;
  const hint = `Give a number that the transcript shows in brackets; the main steps are 1 to ${trajectory.steps.length}.`;
  throw usageError('no_such_step', `the transcript has no step "${label}"`, hint);
}
