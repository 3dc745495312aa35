import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { origin, SHELL } from '../gateway/rig.js';
import { outline, recordingRig } from './rig.js';

// Each plays an agent through an official client: it asks, sends back the reply with a result, and asks again.
const AGENTS = {
  async chat({ url, token }, stream) {
    const { completions } = new OpenAI({ baseURL: url, apiKey: token }).chat;
    const messages = [
      { role: 'system', content: 'Be brief' },
      { role: 'user', content: 'Fix it' },
    ];
    const body = { model: 'm', messages, tools: [{ type: 'function', function: { name: 'bash', parameters: SHELL } }] };
    const streamed = { ...body, stream_options: { include_usage: true } };
    const ask = () => (stream ? completions.stream(streamed).finalChatCompletion() : completions.create(body));
    const [{ message }] = (await ask()).choices;
    messages.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'Error: no' });
    await ask();
  },
  async responses({ url, token }, stream) {
    const api = new OpenAI({ baseURL: url, apiKey: token }).responses;
    const tools = [{ type: 'function', name: 'bash', parameters: SHELL }];
    const ask = (rest) => {
      const body = { model: 'm', instructions: 'Be brief', tools, ...rest };
      return stream ? api.stream(body).finalResponse() : api.create(body);
    };
    const { id, output } = await ask({ input: 'Fix it' });
    const result = { type: 'function_call_output', call_id: output[1].call_id, output: 'Error: no' };
    // The provider can keep the history, or the client can.
    await ask(
      stream
        ? { input: [{ role: 'user', content: 'Fix it' }, ...output, result] }
        : { previous_response_id: id, input: [result] },
    );
  },
  async messages({ url, token }, stream) {
    const api = new Anthropic({ baseURL: url, apiKey: token, authToken: null }).messages;
    const messages = [{ role: 'user', content: 'Fix it' }];
    const body = {
      model: 'm',
      max_tokens: 9,
      system: 'Be brief',
      messages,
      tools: [{ name: 'bash', input_schema: SHELL }],
    };
    const ask = () => (stream ? api.stream(body).finalMessage() : api.create(body));
    const { content } = await ask();
    const result = { type: 'tool_result', tool_use_id: content[1].id, content: 'Error: no', is_error: true };
    messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
    await ask();
  },
};

const TEXT = 'A text that takes several deltas: "é" and 🙂🙂🙂🙂🙂🙂.';
const SCRIPT = `step = [
  { text = '${TEXT}', shell = "ls", usage = { input = 1000, cached = 800, output = 50 } },
  { text = "Done", usage = { input = 2000, output = 10 } },
]`;

describe.each(Object.keys(AGENTS))('%s', (protocol) => {
  test.each([false, true])('gives the same transcript as the others (streamed: %s)', async (stream) => {
    const gateway = await recordingRig({ script: SCRIPT, config: { prices: { input: 1, output: 10 } } });
    await AGENTS[protocol](gateway, stream);
    const trajectory = await gateway.transcript();
    expect(outline(trajectory)).toEqual([
      'system: Be brief',
      'user: Fix it',
      `agent: ${TEXT} ls -> Error: no`,
      'agent: Done',
    ]);
    expect(trajectory.steps[2]).toMatchObject({
      model_name: 'm',
      tool_calls: [{ tool_call_id: 'call_dogfood_0_0', function_name: 'bash' }],
      observation: { results: [{ source_call_id: 'call_dogfood_0_0', extra: { failed: true } }] },
      metrics: { prompt_tokens: 1000, cached_tokens: 800, completion_tokens: 50, cost_usd: 0.0015 },
    });
    expect(trajectory).toMatchObject({
      agent: { name: 'agent', version: 'abc', tool_definitions: [{ function: { name: 'bash', parameters: SHELL } }] },
      final_metrics: { total_prompt_tokens: 3000, total_cost_usd: 0.0036 },
    });
  });
});

const block = (index, delta) => ({ type: 'content_block_delta', index, delta });

test.each([
  [
    '/chat/completions',
    ['Let me ', 'see'].map((reasoning_content) => ({ choices: [{ delta: { reasoning_content } }] })),
    { choices: [{ delta: { content: 'So' } }] },
  ],
  [
    '/messages',
    ['Let me ', 'see'].map((thinking) => block(0, { type: 'thinking_delta', thinking })),
    block(1, { type: 'text_delta', text: 'So' }),
  ],
  [
    '/responses',
    ['Let me ', 'see'].map((delta) => ({ type: 'response.reasoning_summary_text.delta', output_index: 0, delta })),
    { type: 'response.output_text.delta', output_index: 1, delta: 'So' },
  ],
])('%s keeps the reasoning and the text of a stream that breaks off', async (path, thoughts, text) => {
  const events = [...thoughts, text].map((data) => `data: ${JSON.stringify(data)}\n\n`);
  const upstream = await origin((response) => response.end(events.join('')));
  const gateway = await recordingRig({ config: { upstream: upstream.url } });
  await gateway.ask(path, {});
  expect((await gateway.transcript()).steps).toMatchObject([
    { reasoning_content: 'Let me see', message: 'So', extra: { error: { outcome: 'cut' } } },
  ]);
});

test('an image is named, and arguments that are no JSON object are kept as text', async () => {
  const gateway = await recordingRig({ script: 'step = [{ tool = "patch", args = { input = "*** Begin" } }]' });
  const content = [{ type: 'input_image', image_url: 'data:image/png;base64,AAAA' }];
  await gateway.ask('/responses', { input: [{ role: 'user', content }], tools: [{ type: 'custom', name: 'patch' }] });
  expect((await gateway.transcript()).steps).toMatchObject([
    { message: '[input_image]' },
    { tool_calls: [{ arguments: { input: '*** Begin' } }] },
  ]);
});
