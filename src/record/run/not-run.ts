import type { Verification } from './tests.js';

/** The required tests that are in no count, as when their file failed to load. */
export function testsNotRun(verification: Verification | null): number {
  if (!verification) return 0;
  const { newly_broken, still_failing, counts } = verification;
  return Math.max(0, newly_broken.length + still_failing.length - counts.failed - counts.skipped);
}
