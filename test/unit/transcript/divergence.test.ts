import { expect, test } from 'vitest';
import { findDivergence, stepKey } from '../../../src/transcript/divergence.js';

const user = (message) => ({ source: 'user', message });
const ran = (command, content, id = 'call_1') => ({
  source: 'agent',
  message: '',
  tool_calls: [{ tool_call_id: id, function_name: 'bash', arguments: { command } }],
  observation: { results: [{ source_call_id: id, content }] },
});
const FAILED = { source: 'agent', message: '', extra: { error: { outcome: 'error', status: 429, message: 'slow' } } };
const numbered = (steps) => ({ steps: steps.map((step, index) => ({ step_id: index + 1, ...step })) });

test.each([
  ['the prompt', [user('a')], [user('b')], { a: 1, b: 1, part: 'message' }],
  ['a call', [user('a'), ran('ls', '')], [user('a'), ran('pwd', '')], { a: 2, b: 2, part: 'tool_calls' }],
  ['a result, after a retry', [ran('ls', 'x')], [FAILED, ran('ls', 'y')], { a: 1, b: 2, part: 'results' }],
  ['the end of one', [user('a'), ran('ls', '')], [user('a')], { a: 2, b: null, part: 'step' }],
])('two runs part at %s', (_name, a, b, expected) => {
  expect(findDivergence(numbered(a), numbered(b))).toEqual(expected);
});

test('times, durations and generated ids are no difference, but other numbers are', () => {
  const a = ran('test', 'Ran 3 tests in 0.01s at 2026-01-02T03:04:05Z <Task at 0x7f3a1c2b9d40>', 'call_a');
  const b = ran('test', 'Ran 3 tests in 12.5s at 2026-02-03T10:00:00Z <Task at 0x7f00aa2b9d11>', 'call_b');
  expect(findDivergence(numbered([a]), numbered([b]))).toBeNull();
  expect(stepKey(a)).toBe(stepKey(b));
  expect(stepKey(ran('test', 'Ran 3 tests'))).not.toBe(stepKey(ran('test', 'Ran 4 tests')));
});

test.each(['  duration_ms: N', '# duration_ms N', 'ℹ duration_ms N', '{"durationMs":N}'])(
  '%s is a duration',
  (form) => {
    const key = (ms, passed) => stepKey(ran('npm test', `${form.replace('N', ms)}\n# pass ${passed}`));
    expect(key('1.756325', 7)).toBe(key('916', 7));
    expect(key('916', 7)).not.toBe(key('916', 8));
  },
);
