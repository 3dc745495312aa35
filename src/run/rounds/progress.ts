import type { Round, RunRecord } from '../../record/run/run.js';

/** A round that was cut off is no finished round: `resume` plays it again under the same number. */
export function isFinished({ stop }: Pick<Round, 'stop'>): boolean {
  return stop !== 'cancelled' && stop !== 'lost';
}

/** A round that ended in the model's error is tested, but it ends the run, and `resume` plays it again too. */
export function survivesResume(round: Round): boolean {
  return isFinished(round) && !round.error;
}

/** Whether the last round ends the run, whatever its driver would do. A resume gets past a budget or broken tests. */
export function cannotGoOn(
  { rounds, verification, tampered }: Pick<RunRecord, 'rounds' | 'verification' | 'tampered'>,
  resumedAfterRound = 0,
): boolean {
  const last = rounds.at(-1);
  if (!last) return false;
  if (!survivesResume(last) || tampered.length > 0) return true;
  return last.round !== resumedAfterRound && (last.stop === 'budget' || verification?.outcome === 'error');
}
