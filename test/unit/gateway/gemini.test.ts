import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GoogleGenAI, Type } from '@google/genai';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../../support/temp.js';
import { outline, recordingRig } from '../transcript/rig.js';
import { KEY, origin, rig } from './rig.js';

const PATH = '/v1beta/models/gemini-x';
const parameters = {
  type: Type.OBJECT,
  properties: { command: { type: Type.STRING }, background: { type: Type.BOOLEAN } },
  required: ['command', 'background'],
};
const config = { systemInstruction: 'Be brief', tools: [{ functionDeclarations: [{ name: 'shell', parameters }] }] };

function client({ url, token }, vertexai = false) {
  return new GoogleGenAI({ apiKey: token, vertexai, httpOptions: { baseUrl: url, retryOptions: { attempts: 1 } } });
}

/** Plays an agent through Google's chat, until the model calls no more tools. `idOf` gives the id that it sends back. */
async function work(gateway, { stream = true, vertexai = false, idOf = (call) => call.id } = {}) {
  const chat = client(gateway, vertexai).chats.create({ model: 'gemini-x', config });
  const made = [];
  for (let message: unknown = 'Fix it'; message.length > 0; ) {
    const calls = [];
    const chunks = stream ? await chat.sendMessageStream({ message }) : [await chat.sendMessage({ message })];
    for await (const chunk of chunks) calls.push(...(chunk.functionCalls ?? []));
    message = calls.map((call) => ({
      functionResponse: { id: idOf(call), name: call.name, response: { output: `result ${made.push(call.args)}` } },
    }));
  }
  return made;
}

const TEXT = 'A text that takes several deltas: "é" and 🙂🙂🙂🙂🙂🙂.';
const SCRIPT = `step = [
  { text = '${TEXT}', shell = ["ls", "pwd"], usage = { input = 1000, cached = 800, output = 50 } },
  { shell = "ls", count = 2 },
  { text = "Done" },
]`;

describe.each([
  ['whole', { stream: false }],
  ['streamed', {}],
  ['on Vertex AI', { vertexai: true }],
  ['with no ids sent back', { idOf: () => undefined }],
  ['with ids of its own', { idOf: () => 'mine' }],
])("Google's client, %s", (_name, way) => {
  test('plays a script, which is metered and has a transcript', async () => {
    const gateway = await recordingRig({ script: SCRIPT, config: { key_env: 'API_KEY' } });
    expect(await work(gateway, way)).toEqual(
      ['ls', 'pwd', 'ls', 'ls'].map((command) => ({ command, background: false })),
    );
    expect((await gateway.turns())[0]).toMatchObject({
      ...{ outcome: 'ok', model_requested: 'gemini-x', model_served: 'gemini-x', tool_calls: ['shell', 'shell'] },
      ...{ input_tokens: 1000, cached_tokens: 800, output_tokens: 50, tools_offered: 1 },
    });
    const trajectory = await gateway.transcript();
    expect(outline(trajectory)).toEqual([
      'system: Be brief',
      'user: Fix it',
      `agent: ${TEXT} ls pwd -> result 1 -> result 2`,
      'agent: ls -> result 3',
      'agent: ls -> result 4',
      'agent: Done',
    ]);
    const ids = trajectory.steps.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.tool_call_id));
    const answered = trajectory.steps.flatMap(({ observation }) => observation?.results ?? []);
    expect(new Set(ids).size).toBe(4);
    expect(answered.map(({ source_call_id }) => source_call_id)).toEqual(ids);
  });
});

test("Google's client gets a count of tokens, a scripted fault and a cut reply", async () => {
  const gateway = await rig({ script: 'step = [{ fault = 429 }, { fault = "cut", text_size = 200 }]' });
  const { totalTokens } = await client(gateway).models.countTokens({ model: 'gemini-x', contents: 'Hello' });
  expect(totalTokens).toBeGreaterThan(0);
  await expect(work(gateway)).rejects.toMatchObject({ status: 429, message: expect.stringMatching(/RESOURCE_EXH/) });
  await expect(work(gateway)).rejects.toThrow();
  expect(await gateway.turns()).toMatchObject([
    { outcome: 'ok', usage_missing: false },
    { outcome: 'error', usage_missing: false },
    { outcome: 'cut', usage_missing: true },
  ]);
});

test('without alt=sse a script streams one JSON list, and reads a request in snake_case', async () => {
  const gateway = await recordingRig({ script: 'step = [{ text = "Look", shell = "ls" }]' });
  const { body } = await gateway.ask(`${PATH}:streamGenerateContent`, {
    system_instruction: { parts: { text: 'Be brief' } },
    contents: { parts: [{ text: 'Fix it' }, { inline_data: { data: 'AAAA' } }] },
    tools: [{ function_declarations: [{ name: 'shell', parameters }] }],
  });
  expect(JSON.parse(body)).toMatchObject([{}, { candidates: [{ finishReason: 'STOP' }] }]);
  expect(outline(await gateway.transcript())).toEqual([
    'system: Be brief',
    'user: Fix it',
    'user: [inline_data]',
    'agent: Look ls',
  ]);
});

test('the same call with the same result is a loop', async () => {
  const gateway = await rig({ script: 'step = [{ shell = "make", count = 9 }]', budget: { max_repeats: 1 } });
  const contents = [];
  for (const status of [200, 200, 402]) {
    const reply = await gateway.ask(`${PATH}:generateContent`, { ...config, contents });
    expect(reply.status).toBe(status);
    contents.push({ parts: [{ functionResponse: { name: 'shell', response: { output: 'same' } } }] });
  }
});

const chunk = (parts, rest = {}) => ({ candidates: [{ content: { role: 'model', parts }, ...rest }] });
const CHUNKS = [
  { ...chunk([{ text: 'Let me see', thought: true }]), usageMetadata: { promptTokenCount: 2000 } },
  { ...chunk([{ text: 'So' }]), usageMetadata: { trafficType: 'ON_DEMAND' } },
  {
    ...chunk([{ functionCall: { name: 'shell', args: { command: 'ls' } }, thoughtSignature: 'c2ln' }], {
      finishReason: 'STOP',
    }),
    modelVersion: 'gemini-x-001',
    usageMetadata: {
      ...{ promptTokenCount: 2000, cachedContentTokenCount: 1500, toolUsePromptTokenCount: 30 },
      ...{ candidatesTokenCount: 7, thoughtsTokenCount: 500, totalTokenCount: 2537 },
    },
  },
];
const SSE = CHUNKS.map((data) => `data: ${JSON.stringify(data)}\r\n\r\n`).join('');

test.each([
  ['?alt=sse', SSE],
  ['', JSON.stringify(CHUNKS, null, 2)],
])('an upstream stream at "%s" counts thoughts and tool use, and is held to the budget', async (query, wire) => {
  const { url } = await origin((response) => response.end(wire));
  const gateway = await recordingRig({ config: { upstream: url }, budget: { max_tokens: 1000 } });
  expect((await gateway.ask(`${PATH}:streamGenerateContent${query}`, {})).body).toBe(wire);
  expect(await gateway.turns()).toMatchObject([
    { outcome: 'ok', model_served: 'gemini-x-001', input_tokens: 2030, cached_tokens: 1500, output_tokens: 507 },
  ]);
  expect(gateway.halt.reason).toMatchObject({ stop: 'budget', detail: { code: 'max_tokens' } });
  expect((await gateway.transcript()).steps).toMatchObject([{ reasoning_content: 'Let me see', message: 'So' }]);
});

test('a thought signature goes back to the upstream as it came, and a call with no id gets its result', async () => {
  const done = `data: ${JSON.stringify(chunk([{ text: 'Done' }], { finishReason: 'STOP' }))}\n\n`;
  const { url, seen } = await origin((response) => response.end(seen.length === 1 ? SSE : done));
  const gateway = await recordingRig({ config: { upstream: url } });
  await work(gateway);
  expect(seen[1]).toMatchObject({ headers: { 'x-goog-api-key': KEY }, body: expect.stringContaining('"c2ln"') });
  expect(outline(await gateway.transcript()).slice(2)).toEqual(['agent: So ls -> result 1', 'agent: Done']);
});

test('a blocked prompt is an answer, with its input counted', async () => {
  const blocked = { promptFeedback: { blockReason: 'SAFETY' }, usageMetadata: { promptTokenCount: 9 } };
  const { url } = await origin((response) => response.end(`data: ${JSON.stringify(blocked)}\n\n`));
  const gateway = await rig({ config: { upstream: url } });
  await work(gateway);
  expect(await gateway.turns()).toMatchObject([{ outcome: 'ok', input_tokens: 9, output_tokens: 0 }]);
});

test('a token in the query is swapped there, and neither it nor the key is kept or handed back', async () => {
  const { url, seen } = await origin((response, request) =>
    response.writeHead(404, { location: request.url }).end(`no such page: ${request.url}`),
  );
  const trafficFile = join(tempFolder(), 'traffic.jsonl');
  const gateway = await recordingRig({ config: { upstream: url, key_env: 'API_KEY' }, trafficFile });
  expect((await gateway.ask(`${PATH}:generateContent?key=wrong`, {}, {})).status).toBe(401);
  const reply = await gateway.ask(`${PATH}:generateContent?key=${gateway.token}&alt=json`, {}, {});
  expect(seen.map((request) => request.url)).toEqual([`${PATH}:generateContent?alt=json&key=${KEY}`]);
  const kept = [reply, await gateway.turns(), gateway.recorded(), readFileSync(trafficFile, 'utf8')];
  expect(JSON.stringify(kept)).not.toMatch(new RegExp(`${KEY}|${gateway.token}`));
});
