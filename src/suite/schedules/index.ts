import { usageError } from '../../core/errors.js';
import type { SuiteRecord } from '../../record/suite/suite.js';
import { allTrials } from './all.js';
import { confirmFlips } from './confirm.js';
import type { Schedule } from './schedule.js';

/** A suite's record holds the name, so that a resume goes on with the same schedule. */
const SCHEDULES = {
  all: allTrials,
  confirm: confirmFlips,
} satisfies Record<string, Schedule>;

export type ScheduleName = keyof typeof SCHEDULES;

export function scheduleOf(suite: Pick<SuiteRecord, 'id' | 'schedule' | 'confirmation'>): Schedule {
  const { id, schedule = suite.confirmation ? 'confirm' : 'all' } = suite;
  if (Object.hasOwn(SCHEDULES, schedule)) return SCHEDULES[schedule as ScheduleName];
  const message = `${id} has the schedule "${schedule}", which this dogfood does not know`;
  throw usageError('newer_format', message, 'Upgrade to a newer dogfood-launcher.');
}
