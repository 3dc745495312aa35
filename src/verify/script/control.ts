// A test script's output comes partly from the subject's code, so it cannot show that the script is at fault.
// A control run can: it is the same script, in a container that the subject has never been in.
import type { Reason } from '../../core/reasons.js';
import type { Grade } from './types.js';

/** Runs the test script without the subject's work. */
export interface Controls {
  untouched(): Promise<Grade>;
  /** Undefined if the task has no solution, or if that did not succeed here. */
  solved(): Promise<Grade | undefined>;
}

/** `error` says why the script cannot grade any work. */
export type BlamedGrade = Grade & { error?: Reason };

/** What keeps the script from grading any work, if the control runs show that. */
async function confirmObstacle(controls: Controls): Promise<Reason | undefined> {
  const { obstacle } = await controls.untouched();
  if (!obstacle) return undefined;
  // The task may be to remove that very obstacle.
  const solved = await controls.solved();
  if (solved) return solved.obstacle?.reason;
  return obstacle.usualWhileUnsolved ? undefined : obstacle.reason;
}

/** Says whose fault it is that a script gave no grade. Only if that is not the subject's is there an `error`. */
export async function withBlame(grade: Grade, controls: Controls): Promise<BlamedGrade> {
  const reason = grade.obstacle?.reason;
  if (!reason) return grade;
  const error = await confirmObstacle(controls);
  if (error) return { ...grade, rewards: undefined, roundRewards: undefined, error };
  const message = `the tests' output points to a fault of the task, but no control run confirms it: ${reason.message}`;
  const isTold = grade.failures.some((failure) => failure.message === reason.message);
  return isTold ? grade : { ...grade, warnings: [...grade.warnings, { code: 'not_confirmed', message }] };
}
