import { expect, test } from 'vitest';
import { entryOf } from '../../../src/core/reasons.js';
import { retryAfterMs } from '../../../src/gateway/model/faults.js';
import { cannotGoOn } from '../../../src/run/rounds/progress.js';
import { reachVerdict } from '../../../src/verdict/verdict.js';
import { converse, KEY, origin, rig } from './rig.js';

const [UNAVAILABLE, REFUSED] = ['provider_unavailable', 'provider_refused'];
const answer = (status, body, headers) => (response) =>
  response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const inStream = (error) => answer(200, `data: ${JSON.stringify({ error })}\n\n`);

async function askOnce(handle) {
  const { url } = await origin(handle);
  const gateway = await rig({ config: { upstream: url } });
  await gateway.ask('/chat/completions', {}).catch(() => {});
  await gateway.endRound();
  return gateway;
}

test.each([
  ['529', answer(529, { error: { message: 'Overloaded' } }), UNAVAILABLE],
  ['429', answer(429, { error: { message: 'You exceeded your current quota', code: 429 } }), UNAVAILABLE],
  ["a proxy's 502", answer(502, '<html>'), UNAVAILABLE],
  ['a 200 in HTML', answer(200, '<html>'), UNAVAILABLE],
  ['a dropped connection', (response) => response.destroy(), UNAVAILABLE],
  ['a stream with no ending', answer(200, 'data: {}\n\n'), UNAVAILABLE],
  ['an overload in mid-stream', inStream({ type: 'overloaded_error' }), UNAVAILABLE],
  ['a reply that finishes with an error', answer(200, { choices: [{ finish_reason: 'error' }] }), UNAVAILABLE],
  ['401', answer(401, ''), REFUSED],
  ["Gemini's wrong key", answer(400, [{ error: { details: [{ reason: 'API_KEY_INVALID' }] } }]), REFUSED],
  ["Anthropic's spent credit", answer(400, { error: { message: 'Your credit balance is too low' } }), REFUSED],
  ["OpenAI's spent credit", answer(429, { error: { code: 'insufficient_quota' } }), REFUSED],
  ['a spend cap in a 429', answer(429, { error: { message: 'This would exceed your monthly spend limit.' } }), REFUSED],
  ["Anthropic's unknown model", answer(404, { error: { type: 'not_found_error', message: 'model: x' } }), REFUSED],
  ["Azure's unknown deployment", answer(404, { error: { message: 'The API deployment does not exist' } }), REFUSED],
  ["LiteLLM's 500 in mid-stream", inStream({ code: '500', type: null }), UNAVAILABLE],
  ['a policy in mid-stream', inStream({ type: 'invalid_request', code: 'bio_policy' }), 'provider_policy'],
  ["a policy behind a proxy's 502", answer(502, { error: { code: 'content_filter' } }), 'provider_policy'],
  ['too large an image, in mid-stream', inStream({ code: 'image_too_large' }), undefined],
  ['a bad request', answer(400, { error: { message: 'unknown parameter' } }), undefined],
  ['an unknown path', answer(404, ''), undefined],
  ['too long a context, in mid-stream', inStream({ code: 'context_length_exceeded' }), undefined],
  ['a 400 in mid-stream', inStream({ code: 400 }), undefined],
])("whether %s is the provider's fault", async (_name, handle, code) => {
  expect((await askOnce(handle)).roundError()?.code).toBe(code);
});

test("the cause is in the provider's words, masked, with the wait that it asked for", async () => {
  const gateway = await askOnce(answer(529, { error: { message: `Overloaded for ${KEY}` } }, { 'retry-after': '7' }));
  expect(gateway.roundError()?.message).toBe("the model's provider answered 529: Overloaded for [masked API_KEY]");
  expect(gateway.summary().usage?.retry_after_ms).toBe(7000);
  gateway.beginRound(2);
  expect(gateway.roundError()).toBeUndefined();
});

test.each([
  [{ 'retry-after-ms': '250.5', 'retry-after': '1' }, {}, 251],
  [{}, { details: [{}, { retryDelay: '34.5s' }] }, 34_500],
  [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, {}, undefined],
  [{ 'retry-after': 'soon' }, {}, undefined],
])('the wait in %j and %j is %s', (headers, errorDetails, ms) => {
  expect(retryAfterMs({ headers, parsed: { errorDetails } })).toBe(ms);
});

const REQUESTS = {
  work: ['/chat/completions', { tools: [{ function: { name: 'bash' } }] }],
  aside: ['/chat/completions', {}],
  count: ['/messages/count_tokens', {}],
};
const said = (message) => answer(200, { choices: [{ message, finish_reason: 'stop' }] });
const REPLIES = {
  fails: answer(529, ''),
  ends: said({ content: 'Done' }),
  calls: said({ tool_calls: [{ id: 'a', function: { name: 'bash' } }] }),
};

test.each([
  ['work fails, work fails, work ends', false],
  ['work calls, work fails', true],
  ['work fails, aside ends, count ends', true],
  ['work ends, aside fails', false],
  ['work calls, aside fails', true],
  ['aside fails, work calls', false],
  ['aside ends, aside fails', true],
  ['count fails', true],
  ['work calls, count fails', false],
])('%s: an outage is %s', async (story, outage) => {
  const turns = story.split(', ').map((turn) => turn.split(' '));
  const { url, seen } = await origin((response) => REPLIES[turns[seen.length - 1][1]](response));
  const gateway = await rig({ config: { upstream: url } });
  for (const [request] of turns) await gateway.ask(...REQUESTS[request]);
  await gateway.endRound();
  expect(gateway.roundError() !== undefined).toBe(outage);
});

test("a scripted fault stays the subject's to handle", async () => {
  const gateway = await rig({ script: 'step = [{ fault = 529 }]' });
  expect((await converse(gateway)).status).toBe(529);
  expect(gateway.roundError()).toBeUndefined();
});

const note = (code) => ({ code, message: code });
const tested = (outcome) => ({ outcome, reasons: outcome === 'failed' ? [note('tests_failed')] : [] });
const round = (code, rest) => ({ round: 1, stop: 'exited', exit_code: 0, error: note(code), ...rest });

test.each([
  ['exits 0 having done nothing', { verification: tested('failed') }, 'error'],
  ['does the work, then exits 1', { last: round(UNAVAILABLE, { exit_code: 1 }) }, 'error'],
  ['retries until its time is up', { last: round(UNAVAILABLE, { stop: 'timeout' }) }, 'error'],
  ['has no tests', { hasTests: false, verification: null }, 'error'],
  ['has prompts left', { promptsLeft: true }, 'error'],
  ['has done the work', {}, 'passed'],
  ['has done the work, with its budget unmeasured', { last: round('budget_unmeasurable') }, 'error'],
  ['is stopped by the user', { signal: 'SIGINT' }, 'incomplete'],
  ['has tampered', { tampered: ['conftest.py'] }, 'tampered'],
])('in an outage, a subject that %s', async (_name, facts, verdict) => {
  const usual = { tampered: [], hasTests: true, verification: tested('passed'), last: round(UNAVAILABLE) };
  expect((await reachVerdict({ ...usual, ...facts })).verdict).toBe(verdict);
});

test('an outage ends the rounds, and is the one such error that is worth a retry', () => {
  const progress = { rounds: [round(UNAVAILABLE)], verification: tested('failed'), tampered: [] };
  expect(cannotGoOn(progress)).toBe(true);
  const retries = [UNAVAILABLE, REFUSED, 'provider_policy', 'budget_unmeasurable'].map(
    (code) => entryOf({ code }).retry,
  );
  expect(retries).toEqual(['later', 'stop', 'no', 'no']);
});
