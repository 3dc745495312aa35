import { usageError } from '../core/errors.js';
import type { Tally } from '../record/summary.js';

/** `0.9` or `90%` */
export function parseRate(given: string | number | undefined): number | undefined {
  if (given === undefined) return undefined;
  const [, amount, percent] = /^(\d*\.?\d+)\s*(%)?$/.exec(String(given).trim()) ?? [];
  const rate = Number(percent ? `${amount}e-2` : amount);
  if (rate <= 1) return rate;
  throw usageError('bad_flag', `--min-pass-rate must be from 0 to 1, not "${given}"`, 'Write it as 0.9 or 90%.');
}

/**
 * What a set of trials amounts to. Without a minimum, every trial must pass. Errors never count against the subject,
 * but where they are all that stands in the way of a pass, we could not find out.
 */
export function gate({ pass_rate, errors }: Tally, minimum?: number): 'passed' | 'failed' | 'error' {
  if (pass_rate !== null && pass_rate < (minimum ?? 1)) return 'failed';
  return errors > 0 && (minimum === undefined || pass_rate === null) ? 'error' : 'passed';
}
