import type { Verification } from '../record/run/tests.js';

export interface FailedTest {
  /** A test, or a file that failed to load. */
  id: string;
  /** Empty where the runner gave none. */
  message: string;
  /** It passed on the untouched fixture. */
  broken: boolean;
}

/** All that did not pass: files that failed to load, what the subject broke, and the rest. Those with no message go last. */
export function failedTests(verification: Verification | null): FailedTest[] {
  if (!verification) return [];
  const { newly_broken, still_failing, failures = [] } = verification;
  const messages = new Map(failures.map(({ id, message }) => [id, message]));
  const broken = new Set(newly_broken);
  const tests = new Set([...newly_broken, ...still_failing]);
  return [...[...messages.keys()].filter((id) => !tests.has(id)), ...tests]
    .map((id) => ({ id, message: messages.get(id) ?? '', broken: broken.has(id) }))
    .sort((a, b) => Number(a.message === '') - Number(b.message === ''));
}

/** The first lines of a message that say something. */
export function firstLines(message: string, most: number): string[] {
  return message
    .split('\n')
    .filter((line) => line.trim() !== '')
    .slice(0, most);
}
