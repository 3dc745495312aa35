import type { Assertion } from '../types.js';

/** The fixture's tests pass, or a Harbor task gives its full reward. */
export const tests: Assertion = async ({ verification }) =>
  verification ? { outcome: verification.outcome, reasons: verification.reasons } : undefined;
