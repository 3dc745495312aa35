import { expect, test } from 'vitest';
import { Backoff } from '../../../src/suite/experiment/backoff.js';

const { signal } = new AbortController();
const PASSED = { verdict: 'passed', reasons: [] };
const outage = (retry_after_ms, code = 'provider_unavailable') => ({
  verdict: 'error',
  reasons: [{ code, message: 'status 503' }],
  usage: { retry_after_ms },
});

/** `wave` starts a trial for each of its arguments, all at once, and ends them so. */
function rig() {
  const [slept, said] = [[], []];
  let now = 0;
  const sleep = async (ms) => {
    slept.push(ms / 1000);
    now += ms;
  };
  const backoff = new Backoff(({ message }) => said.push(message), { now: () => now, sleep });
  const wave = async (...runs) => {
    const startedAt = await backoff.wait(signal);
    for (const run of runs) backoff.observe(run, startedAt);
  };
  return { backoff, wave, slept, said };
}

test('pauses grow once for each wave of workers, and then the suite stops', async () => {
  const { backoff, wave, slept, said } = rig();
  while (!backoff.stopped) await wave(outage(), outage(), PASSED);
  expect(slept).toEqual([2, 4, 8, 16, 32, 64]);
  expect(said).toHaveLength(6);
  expect(said[0]).toMatch(/no trial starts for 2.*status 503/);
  expect(backoff.stopped.code).toBe('provider_unavailable');
});

test('honours Retry-After, and starts afresh once a trial gets through', async () => {
  const { wave, slept } = rig();
  for (const runs of [[outage(), outage(30_000)], [outage(1000)], [PASSED], [outage()], []]) await wave(...runs);
  expect(slept).toEqual([30, 4, 2]);
});

test.each([outage(3_600_000), outage(0, 'provider_refused')])(
  'stops at once if waiting is no use (%#)',
  async (run) => {
    const { backoff, wave, slept } = rig();
    await wave(run);
    await wave();
    expect([slept, backoff.stopped.code]).toEqual([[], run.reasons[0].code]);
  },
);

test('a signal ends a pause', async () => {
  const backoff = new Backoff(() => {});
  backoff.observe(outage(200_000), 0);
  await expect(backoff.wait(AbortSignal.abort())).rejects.toMatchObject({ name: 'AbortError' });
});
