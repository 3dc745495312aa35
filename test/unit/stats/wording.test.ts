import { expect, test } from 'vitest';
import { sourceOf, testsOf } from '../../../src/stats/wording.js';

test('a cost is never called replayed', () => {
  const sources = [0, null, 0.5].map((cost) => sourceOf({ replayed: true, cost }));
  expect(sources).toEqual(['replayed', 'replayed', 'partly replayed']);
});

test('tests that gave only an exit code are not counted as none', () => {
  expect(testsOf({ passed: 0, failed: 0, skipped: 0 })).toBe('not counted');
  expect(testsOf({ passed: 0, failed: 0, skipped: 0 }, 2)).toContain('2 did not run');
});
