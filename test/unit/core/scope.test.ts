import { getEventListeners } from 'node:events';
import { expect, test, vi } from 'vitest';
import { onAbort, withScope } from '../../../src/core/async/scope.js';

test('a listener hears of an abort that came before or within its scope, and is gone after it', async () => {
  const [during, after] = [new AbortController(), new AbortController()];
  const heard = vi.fn();
  await withScope(async (scope) => {
    onAbort(scope, AbortSignal.abort(), () => heard('before'));
    onAbort(scope, during.signal, () => heard('during'));
    onAbort(scope, after.signal, () => heard('after'));
    during.abort();
  });
  expect(getEventListeners(after.signal, 'abort')).toEqual([]);
  after.abort();
  expect(heard.mock.calls).toEqual([['before'], ['during']]);
});
