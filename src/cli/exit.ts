import type { ErrorKind } from '../core/errors.js';
import type { Verdict } from '../record/common.js';

export const EXIT_FOR_VERDICT: Record<Verdict, number> = {
  passed: 0,
  unverified: 0,
  failed: 1,
  incomplete: 1,
  tampered: 3,
  error: 125,
};

export const EXIT_FOR_ERROR: Record<ErrorKind, number> = { usage: 2, untrusted: 3, broken: 125 };
