import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { type Rig, rig, SHELL } from './rig.js';

interface Heard {
  text: string;
  calls: { id: string; name: string; args: unknown }[];
  /** Input with what was cached, then cached, then output. */
  tokens: unknown[];
}

/** Asks through an official client. `answered` is the id of a call whose result goes along. */
type Ask = (gateway: Rig, stream: boolean, options?: { answered?: string; maxRetries?: number }) => Promise<Heard>;

const chat: Ask = async ({ url, token }, stream, { answered, maxRetries = 0 } = {}) => {
  const { completions } = new OpenAI({ baseURL: url, apiKey: token, maxRetries }).chat;
  const body = {
    model: 'asked',
    messages: answered ? [{ role: 'tool' as const, tool_call_id: answered, content: 'ok' }] : [],
    tools: [{ type: 'function' as const, function: { name: 'bash', parameters: SHELL } }],
  };
  const { choices, usage } = await (stream
    ? completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
    : completions.create(body));
  return {
    text: choices[0]?.message.content ?? '',
    calls: (choices[0]?.message.tool_calls ?? [])
      .filter((call) => call.type === 'function')
      .map(({ id, function: call }) => ({ id, name: call.name, args: JSON.parse(call.arguments) })),
    tokens: [usage?.prompt_tokens, usage?.prompt_tokens_details?.cached_tokens, usage?.completion_tokens],
  };
};

const responses: Ask = async ({ url, token }, stream, { answered, maxRetries = 0 } = {}) => {
  const api = new OpenAI({ baseURL: url, apiKey: token, maxRetries }).responses;
  const body = {
    model: 'asked',
    input: answered ? [{ type: 'function_call_output' as const, call_id: answered, output: 'ok' }] : 'hello',
    tools: [{ type: 'function' as const, name: 'bash', parameters: SHELL, strict: false }],
  };
  const { output, usage } = await (stream ? api.stream(body).finalResponse() : api.create(body));
  return {
    text: output
      .flatMap((item) => (item.type === 'message' ? item.content : []))
      .map((part) => (part.type === 'output_text' ? part.text : ''))
      .join(''),
    calls: output.flatMap((item) =>
      item.type === 'function_call' ? [{ id: item.call_id, name: item.name, args: JSON.parse(item.arguments) }] : [],
    ),
    tokens: [usage?.input_tokens, usage?.input_tokens_details.cached_tokens, usage?.output_tokens],
  };
};

const messages: Ask = async ({ url, token }, stream, { answered, maxRetries = 0 } = {}) => {
  const api = new Anthropic({ baseURL: url, apiKey: token, authToken: null, maxRetries }).messages;
  const content = answered ? [{ type: 'tool_result' as const, tool_use_id: answered, content: 'ok' }] : 'hello';
  const body = {
    model: 'asked',
    max_tokens: 100,
    messages: [{ role: 'user' as const, content }],
    tools: [{ name: 'bash', input_schema: { ...SHELL, type: 'object' as const } }],
  };
  const { content: blocks, usage } = await (stream ? api.stream(body).finalMessage() : api.create(body));
  const cached = usage.cache_read_input_tokens;
  return {
    text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
    calls: blocks
      .filter((block) => block.type === 'tool_use')
      .map(({ id, name, input }) => ({ id, name, args: input })),
    tokens: [usage.input_tokens + (cached ?? 0), cached, usage.output_tokens],
  };
};

const TEXT = 'A text that takes several deltas: "é" and 🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂🙂.';
const CALLS = `
model = "served"
[[step]]
text = '${TEXT}'
shell = "echo 'a command that is longer than one delta'"
tool = "read"
args = { path = "a.txt", lines = [1, 2] }
usage = { input = 1000, cached = 800, output = 50 }
[[step]]
text_size = "100k"
usage = false`;

const WAYS = Object.entries({ chat, responses, messages }).flatMap(([name, ask]) =>
  [false, true].map((stream) => ({ name, stream, ask })),
);

describe.each(WAYS)('the official client for $name, stream $stream', ({ ask, stream }) => {
  test('reads what the script says, and the meter reads the same', async () => {
    const gateway = await rig({ script: CALLS, config: { key_env: 'API_KEY' } });
    const first = await ask(gateway, stream);
    expect(first).toMatchObject({
      text: TEXT,
      calls: [
        { name: 'bash', args: { command: "echo 'a command that is longer than one delta'" } },
        { name: 'read', args: { path: 'a.txt', lines: [1, 2] } },
      ],
      tokens: [1000, 800, 50],
    });
    expect((await ask(gateway, stream, { answered: first.calls[0]?.id })).text).toHaveLength(102_400);

    const common = { status: 200, outcome: 'ok', model_requested: 'asked', model_served: 'served' };
    expect(await gateway.turns()).toMatchObject([
      { ...common, input_tokens: 1000, cached_tokens: 800, output_tokens: 50, tool_calls: ['bash', 'read'] },
      { ...common, input_tokens: null, cached_tokens: null, output_tokens: null, tool_calls: [] },
    ]);
    expect(gateway.summary().usage).toMatchObject({ input_tokens: 1000, lower_bound: true, scripted: true });
  });

  test('retries through passing faults, and surfaces a permanent one', async () => {
    const gateway = await rig({
      script: `step = [
        { fault = 429, retry_after = "5ms", count = 2 }, { fault = 503, retry_after = "5ms" }, { text = "at last" },
        { fault = 400, text = "no such model", count = "forever" },
      ]`,
    });
    expect((await ask(gateway, stream, { maxRetries: 3 })).text).toBe('at last');
    await expect(ask(gateway, stream, { maxRetries: 3 })).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('no such model'),
    });
    expect((await gateway.turns()).map(({ status }) => status)).toEqual([429, 429, 503, 200, 400]);
    expect(gateway.summary().usage).toMatchObject({ requests: 5, turns: 1, lower_bound: false });
  });

  test('notices a cut reply, whose output is unknown', async () => {
    const gateway = await rig({ script: 'step = [{ fault = "cut" }]' });
    await expect(ask(gateway, stream)).rejects.toThrow();
    expect(await gateway.turns()).toMatchObject([{ outcome: 'cut', output_tokens: null, usage_missing: true }]);
  });
});

test('a custom tool of Responses gets its input as free text', async () => {
  const gateway = await rig({ script: 'step = [{ shell = "ls", tool = "patch", args = { input = "line {n}" } }]' });
  const tools = ['exec', 'patch'].map((name) => ({ type: 'custom' as const, name }));
  const client = new OpenAI({ baseURL: gateway.url, apiKey: gateway.token });
  expect((await client.responses.stream({ model: 'm', input: '', tools }).finalResponse()).output).toMatchObject([
    { type: 'custom_tool_call', name: 'exec', input: expect.stringContaining('tools.exec_command({"cmd":"ls"') },
    { type: 'custom_tool_call', name: 'patch', input: 'line 1' },
  ]);
});
