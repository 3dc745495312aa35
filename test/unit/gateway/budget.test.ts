import { expect, test, vi } from 'vitest';
import { converse, origin, rig } from './rig.js';

const ENDLESS = 'step = [{ shell = "echo {n}", count = "forever", usage = { input = 90, output = 10 } }]';
const SAME = 'step = [{ shell = "make", count = "forever" }]';
const config = { prices: { input: 1000, output: 1000 } };

test.each([
  [{ max_requests: 3 }, 'max_requests'],
  [{ max_tokens: 300 }, 'max_tokens'],
  [{ max_tokens: 201 }, 'max_tokens'],
  [{ max_cost: 0.3 }, 'max_cost'],
])('%j ends the subject after three turns', async (budget, code) => {
  const gateway = await rig({ script: ENDLESS, config, budget });
  expect((await converse(gateway)).status).toBe(402);
  expect(gateway.halt.reason).toMatchObject({ stop: 'budget', detail: { code } });
  expect(await gateway.turns()).toHaveLength(3);
});

test('to spend exactly the budget is fine, and to overspend ends even a subject that asks no more', async () => {
  for (const [max_tokens, halted] of [
    [200, false],
    [199, true],
  ] as const) {
    const gateway = await rig({ script: ENDLESS, budget: { max_tokens, max_requests: 2 } });
    await converse(gateway, undefined, 2);
    expect(gateway.halt.aborted).toBe(halted);
  }
});

test('requests sent at once cannot pass the budget together', async () => {
  const { url, seen } = await origin((response) => setTimeout(() => response.end('{}'), 50));
  const gateway = await rig({ config: { upstream: url }, budget: { max_requests: 2 } });
  await Promise.all(Array.from({ length: 8 }, () => gateway.ask('/responses', {})));
  expect(seen).toHaveLength(2);
});

test('nor can they pass one for tokens, though they run side by side while it is far off', async () => {
  const reply = JSON.stringify({ usage: { input_tokens: 1000, output_tokens: 4000 } });
  const found = [];
  for (const max_tokens of [10_000, 1e6]) {
    let [open, mostOpen] = [0, 0];
    const { url, seen } = await origin((response) => {
      mostOpen = Math.max(mostOpen, ++open);
      setTimeout(() => open-- && response.end(reply), 300);
    });
    const gateway = await rig({ config: { upstream: url }, budget: { max_tokens } });
    await Promise.all(Array.from({ length: 20 }, () => gateway.ask('/responses', { input: 'x'.repeat(4000) })));
    found.push([seen.length, mostOpen > 2]);
  }
  expect(found).toEqual([
    [2, false],
    [20, true],
  ]);
});

test("a resumed run goes on with the budget, the turn numbers and the script's place", async () => {
  const settings = { script: ENDLESS, budget: { max_requests: 5 } };
  const first = await rig(settings);
  await converse(first, undefined, 3);
  const second = await rig({ ...settings, earlier: first.events });
  const commands: string[] = [];
  second.beginRound(2);
  await converse(second, (command) => `${commands.push(command)}`);
  // The third call never got its result, so it is made again.
  expect(commands).toEqual(['echo 3', 'echo 4']);
  expect((await second.turns()).map(({ turn }) => turn)).toEqual([4, 5]);
  expect(second.summary().usage).toMatchObject({ requests: 5, input_tokens: 450 });
});

test('the same call with the same result is a loop, whatever its timing', async () => {
  const gateway = await rig({ script: SAME, budget: { max_repeats: 3 } });
  let runs = 0;
  await converse(gateway, () => `Chunk ID: a${++runs}\nRan 15 tests in 0.00${runs}s\nFAILED`);
  expect(runs).toBe(4);
  expect(gateway.halt.reason).toMatchObject({ stop: 'budget', detail: { code: 'max_repeats' } });
});

test('a call or a result that changes is no loop, and neither is a new round', async () => {
  let runs = 0;
  const [calls, results, rounds] = await Promise.all(
    [ENDLESS, SAME, SAME].map((script) => rig({ script, budget: { max_repeats: 1 } })),
  );
  await converse(calls, () => 'same', 5);
  await converse(results, () => `${++runs} left`, 5);
  for (const round of [1, 2, 3]) {
    rounds.beginRound(round);
    await converse(rounds, () => 'same', 2);
  }
  expect([calls, results, rounds].map(({ halt }) => halt.aborted)).toEqual([false, false, false]);
});

test('a result that is sent again after a fault counts once', async () => {
  const script = 'step = [{ tool = "t" }, { fault = 503, count = 4 }]';
  const gateway = await rig({ script, budget: { max_repeats: 1 } });
  const tools = [{ name: 't' }];
  const { output } = JSON.parse((await gateway.ask('/responses', { tools })).body);
  const input = [{ type: 'function_call_output', call_id: output[0].call_id, output: '' }];
  for (let retry = 0; retry < 4; retry++) expect((await gateway.ask('/responses', { tools, input })).status).toBe(503);
  expect(gateway.halt.aborted).toBe(false);
});

test('requests that were in flight when the launcher was killed still count after a resume', async () => {
  const { url, seen } = await origin(() => {});
  const settings = { config: { upstream: url }, budget: { max_requests: 5 } };
  const killed = await rig(settings);
  for (let sent = 0; sent < 5; sent++) killed.ask('/responses', {}).catch(() => {});
  await vi.waitFor(() => expect(seen).toHaveLength(5), { timeout: 30_000 });
  const resumed = await rig({ ...settings, earlier: [...killed.events] });
  expect((await resumed.ask('/responses', {})).status).toBe(402);
  expect(seen).toHaveLength(5);
  expect(resumed.summary().usage).toMatchObject({ requests: 5, lower_bound: true });
  const again = await rig({ ...settings, earlier: [...killed.events, ...resumed.events] });
  expect(again.summary().usage.requests).toBe(5);
});

test.each([
  ['/chat/completions', 'data: {"choices":[{"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n', { max_tokens: 1e6 }],
  ['/v1/messages', '{"usage":{"input_tokens":0,"output_tokens":0}}', { max_tokens: 1e6 }],
  ['/model/amazon.nova/converse', '{"usage":{"inputTokens":5}}', { max_cost: 1e6 }],
  ['/api/chat', '{"done":false}\n{"done":true}\n', { max_tokens: 1e6 }],
])('a reply at %s that cannot be metered ends the subject at once', async (path, reply, budget) => {
  const { url, seen } = await origin((response) => response.end(reply));
  const gateway = await rig({ config: { ...config, upstream: url }, budget });
  await gateway.ask('/models');
  await gateway.ask(path, {});
  expect((await gateway.ask(path, {})).status).toBe(402);
  expect(seen).toHaveLength(2);
  const detail = { code: 'budget_unmeasurable', message: expect.stringContaining(path) };
  expect([gateway.halt.reason, gateway.roundError()]).toMatchObject([{ stop: 'budget', detail }, detail]);
});

test('replies that break off end the subject only once they may have used up the budget', async () => {
  const gateway = await rig({ script: 'step = [{ fault = "cut", count = 9 }]', budget: { max_tokens: 2500 } });
  const halted = [];
  for (let sent = 0; sent < 3; sent++) {
    await gateway.ask('/responses', { input: 'x'.repeat(4000) }).catch(() => {});
    halted.push(gateway.halt.aborted);
  }
  expect(halted).toEqual([false, false, true]);
  expect(gateway.roundError()?.code).toBe('budget_unmeasurable');
});
