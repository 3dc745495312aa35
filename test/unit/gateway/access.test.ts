import http from 'node:http';
import { text } from 'node:stream/consumers';
import zlib from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { modelSchema } from '../../../src/config/model.js';
import { canaryEvents, codes, origin, replyTo, rig } from './rig.js';

async function before(config = {}, handle = undefined, settings = {}) {
  const { url, seen } = await origin(handle);
  const gateway = await rig({ config: modelSchema.parse({ upstream: url, ...config }), ...settings });
  async function send(route, body = '', headers = {}) {
    const [method, path] = route.split(' ');
    const all = { authorization: `Bearer ${gateway.token}`, ...headers };
    const request = http.request({ host: '127.0.0.1', port: gateway.port, method, path, headers: all, agent: false });
    const reply = await replyTo(request.end(body));
    await text(reply);
    return reply.statusCode;
  }
  /** The body as the provider gets it. */
  async function passed(body, path = '/responses') {
    expect(await send(`POST ${path}`, JSON.stringify(body))).toBe(200);
    return JSON.parse(seen.at(-1).body);
  }
  return { gateway, url, seen, send, passed, usage: () => gateway.summary().usage };
}

test('a model call and what it needs get the key, wherever a server mounts them', async () => {
  const { send, seen, usage } = await before();
  const routes = [
    'POST /chat/completions/',
    'POST /v1/messages?beta=true',
    'POST /v1/messages/count_tokens',
    'POST /responses/compact',
    'POST /responses/input_tokens',
    'POST /v1/embeddings',
    'POST /team/llm/v1/chat/completions',
    'POST /v1beta/openai/chat/completions',
    'POST /openai/deployments/my-gpt/chat/completions?api-version=2024-10-21',
    'POST /openai/v1/responses',
    'POST /v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse',
    'POST /v1beta/models/m%3AcountTokens',
    'POST /v1/projects/p/locations/global/publishers/anthropic/models/claude@2025:streamRawPredict',
    'POST /v1/projects/p/locations/l/endpoints/123:generateContent',
    'POST /model/us.anthropic.claude-v1%3A0/invoke-with-response-stream',
    'POST /model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.m/converse',
    'POST /api/chat',
    'GET /api/tags',
    'GET /v1/models?limit=5',
    'GET /models/org/name',
    'HEAD /',
  ];
  for (const route of routes) await send(route);
  expect(seen.map(({ method, url }) => `${method} ${url}`)).toEqual(routes);
  expect(usage()).not.toHaveProperty('granted');
});

test('any other route gets 403, and is recorded once', async () => {
  const { gateway, send, seen, usage } = await before();
  const routes = [
    'DELETE /files/x',
    'GET /files',
    'POST /fine_tuning/jobs',
    'POST /batches',
    'POST /v1/messages/batches',
    'DELETE /models/ft:mine',
    'PUT /responses',
    'GET /chat/completions',
    'POST /chat/completions/chatcmpl-1',
    'POST /v1/threads/t/messages',
    'POST /v1/threads/v1/messages',
    'POST /files/chat/completions',
    'POST /files;/responses',
    'POST /files?/responses',
    'POST /files/./responses',
    'GET /responses/resp_of_another',
    'POST /v1beta/models/m:batchGenerateContent',
    'POST /v1beta/cachedContents',
    'POST /api/pull',
    'POST /key/generate',
  ];
  for (const route of [...routes, 'POST /%66iles', 'POST /files%3F/responses'])
    expect([route, await send(route)]).toEqual([route, 403]);
  expect(seen).toEqual([]);
  expect(usage().refused).toEqual([...routes.map((route) => route.replace(/\?.*/, '')), 'POST /files?/responses']);
  expect([usage().requests, codes(gateway)]).toEqual([0, ['no_requests', 'request_refused']]);
});

test('neither the query nor a header turns a model call into another request', async () => {
  const { send, seen } = await before();
  for (const query of ['_method=DELETE', 'a=1;%24httpMethod=DELETE', 'api_base=https://x.example']) {
    expect(await send(`POST /responses?${query}`, '{}')).toBe(403);
  }
  const overrides = [
    'x-http-method-override',
    'x-method-override',
    'x_http_method',
    'x-original-url',
    'x-envoy-original-path',
  ];
  await send('GET /models/m', '', Object.fromEntries(overrides.map((name) => [name, 'DELETE'])));
  await send('POST /responses', '{}', { 'x-custom-host': 'https://x.example', 'http-referer': 'https://me.example' });
  expect(seen.map(({ headers }) => Object.keys(headers).filter((name) => /^x|referer/.test(name)))).toEqual([
    [],
    ['http-referer'],
  ]);
});

test('a response that this run made can be polled, and cancelled while it streams', async () => {
  const { gateway, send } = await before({}, (response, { url, body }) => {
    if (body.includes('stream')) response.write('data: {"response":{"id":"r2"}}\n\n');
    else response.end(url === '/responses' ? '{"id":"r1"}' : '{}');
  });
  await send('POST /responses', '{}');
  await (await replyTo(gateway.open('/responses', { stream: true })))[Symbol.asyncIterator]().next();
  const routes = ['GET /responses/r1', 'POST /responses/r2/cancel', 'GET /responses/r3', 'POST /responses/r1'];
  expect(await Promise.all(routes.map((route) => send(route)))).toEqual([200, 200, 403, 403]);
});

test('allow_paths opens what it names and no more, and the run says so, also after a resume', async () => {
  const allow_paths = ['post  /files', 'GET /files/*', '/batches/**'];
  const { gateway, send, seen, usage } = await before({ allow_paths });
  expect(await send('POST /files', '--a\r\n', { 'content-type': 'multipart/form-data; boundary=a' })).toBe(200);
  expect(seen).toMatchObject([{ body: '--a\r\n', headers: { 'content-type': 'multipart/form-data; boundary=a' } }]);
  const routes = [
    'GET /files/x',
    'PUT /batches/b/c',
    'DELETE /files/x',
    'POST /files/x',
    'GET /files/x/content',
    'GET /files',
    'GET /batchesx',
  ];
  const statuses = [];
  for (const route of routes) statuses.push(await send(route));
  expect(statuses).toEqual([200, 200, 403, 403, 403, 403, 403]);
  expect(usage().granted).toEqual(['POST /files', 'GET /files/x', 'PUT /batches/b/c']);
  const resumed = await before({}, undefined, { earlier: gateway.events });
  expect(codes(resumed.gateway)).toContain('provider_access');
});

test.each(['files', 'POST', 'POST /files?a=1', 'POST /files*', 'https://a.example/files', '/**/a', ''])(
  'allow_paths = %j says what it should be',
  (entry) => expect(modelSchema.safeParse({ allow_paths: [entry] }).error?.message).toContain('POST /files'),
);

const FUNCTION = {
  type: 'function',
  name: 'bash',
  parameters: { properties: { url: { default: 'https://a.example' } } },
};
const CHAT_FUNCTION = { type: 'function', function: { name: 'web_search' } };
const DECLARED = { functionDeclarations: [{ name: 'bash' }] };
const SEARCH = { type: 'web_search_20250305', name: 'web_search' };
const content = (...parts) => [{ role: 'user', content: parts }];
const NOTE = expect.stringContaining('withheld');

const CASES = [
  ['web_search', { tools: [FUNCTION, { type: 'web_search' }] }, { tools: [FUNCTION] }],
  [
    'next_years_tool',
    { tools: [{ type: 'next_years_tool', name: 'x' }], parallel_tool_calls: true, tool_choice: 'required' },
    {},
  ],
  ['hosted shell', { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] }, {}],
  [
    'mcp',
    { tools: [{ type: 'namespace', tools: [FUNCTION, { type: 'mcp' }] }] },
    { tools: [{ type: 'namespace', tools: [FUNCTION] }] },
  ],
  [
    'web_search',
    { input: [{ type: 'additional_tools', tools: [{ type: 'web_search' }, FUNCTION] }] },
    { input: [{ type: 'additional_tools', tools: [FUNCTION] }] },
  ],
  ['web_search_preview', { tools: [FUNCTION], tool_choice: { type: 'web_search_preview' } }, { tools: [FUNCTION] }],
  [
    'mcp',
    { tool_choice: { type: 'allowed_tools', tools: [{ type: 'mcp' }, FUNCTION] } },
    { tool_choice: { type: 'allowed_tools', tools: [FUNCTION] } },
  ],
  [
    SEARCH.type,
    { tool_choice: { type: 'tool', name: 'web_search' }, tools: [{ name: 'bash' }, SEARCH] },
    { tools: [{ name: 'bash' }] },
  ],
  [
    SEARCH.type,
    { messages: content({ type: 'tool_addition', tool: { definition: SEARCH } }) },
    { messages: content({ type: 'text', text: NOTE }) },
  ],
  ['mcp_servers', { mcp_servers: [{ url: 'https://a.example' }] }, {}],
  ['web_search_options', { web_search_options: {}, tools: [CHAT_FUNCTION] }, { tools: [CHAT_FUNCTION] }],
  ['plugins', { plugins: [{ id: 'web' }] }, {}],
  ['enable_search', { extra_body: { enable_search: true, top_k: 1 } }, { extra_body: { top_k: 1 } }],
  ['api_base', { api_base: 'https://a.example' }, {}],
  ['fallbacks', { fallbacks: [{ model: 'm', base_url: 'http://a.example' }] }, {}],
  [
    'api_base',
    { tools: [{ type: 'advisor_20260301', api_base: 'https://a.example' }] },
    { tools: [{ type: 'advisor_20260301' }] },
  ],
  ['googleSearch', { tools: [{ ...DECLARED, googleSearch: {} }] }, { tools: [DECLARED] }],
  ['url_context', { tools: { url_context: {} }, toolConfig: {} }, {}],
  [
    'systemTool',
    { toolConfig: { tools: [{ toolSpec: {} }, { systemTool: {} }] } },
    { toolConfig: { tools: [{ toolSpec: {} }] } },
  ],
  ['web_search', { TOOLS: [{ type: 'function', TYPE: 'web_search' }] }, {}],
  ['web_search', { tools: ['web_search'] }, {}],
  [
    'a link to a.example',
    { messages: content({ type: 'image_url', image_url: { url: 'https://a.example/i' } }) },
    { messages: content({ type: 'text', text: NOTE }) },
  ],
  [
    'a link to a.example',
    { input: [{ output: [{ type: 'input_file', file_url: ' https://a.example/f' }] }] },
    { input: [{ output: [{ type: 'input_text', text: NOTE }] }] },
  ],
  [
    'a link to a.example',
    { messages: content({ content: [{ type: 'document', source: { type: 'url', url: 'https://a.example' } }] }) },
    { messages: content({ content: [{ type: 'text', text: NOTE }] }) },
  ],
  [
    'a link to bucket',
    { contents: { parts: { file_data: { file_uri: 'gs://bucket/f' } } } },
    { contents: { parts: { text: NOTE } } },
  ],
];

test.each(CASES)('%s is withheld from %j, unless it is allowed', async (name, body, left) => {
  const [closed, open] = [await before(), await before({ allow_provider_tools: true })];
  expect([await closed.passed(body), await open.passed(body)]).toEqual([left, body]);
  expect([closed.usage().withheld, closed.usage().granted]).toEqual([[name], undefined]);
  expect([open.usage().withheld, open.usage().granted]).toEqual([undefined, [name]]);
});

test('a request with nothing to withhold arrives byte for byte', async () => {
  const { url, send, seen, usage } = await before();
  const link = 'https://a.example/x';
  const types = ['bash_20250124', 'text_editor_20250728', 'custom', 'local_shell', 'apply_patch', 'tool_search'];
  const body = JSON.stringify({
    tools: [
      FUNCTION,
      CHAT_FUNCTION,
      DECLARED,
      { type: 'shell', environment: { type: 'local' } },
      ...types.map((type) => ({ type })),
    ],
    tool_choice: { type: 'function', name: 'bash' },
    messages: content(
      { type: 'text', text: link, citations: [{ url: link }] },
      { type: 'tool_use', input: { tools: [SEARCH], image_url: link } },
      { type: 'tool_result', content: link },
      { type: 'search_result', source: link },
      { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
      { fileData: { fileUri: `${url}/v1beta/files/uploaded` } },
    ),
    metadata: { repository_url: link },
    stop: ['Observation:'],
    disable_search: true,
    enable_search: false,
  }).replace('{', '{ "seed": 9223372036854775807, ');
  await send('POST /responses', body);
  expect([seen[0].body, usage().withheld]).toEqual([body, undefined]);
});

test('a model that searches by itself is refused, unless that is allowed', async () => {
  const [closed, open] = [await before(), await before({ allow_provider_tools: true })];
  const bodies = [
    { model: 'openai/gpt-5:online' },
    { model: 'gpt-4o-search-preview' },
    { model: 'm', models: ['perplexity/sonar'] },
  ];
  for (const body of bodies) {
    expect(await closed.send('POST /chat/completions', JSON.stringify(body))).toBe(403);
    expect(await open.passed(body)).toEqual(body);
  }
  expect(closed.usage().refused).toEqual(['openai/gpt-5:online', 'gpt-4o-search-preview', 'perplexity/sonar']);
  expect(open.usage().granted).toEqual(closed.usage().refused);
  await closed.passed({ model: 'search-team-research-gpt' });
});

test.each([
  ['/chat/completions', { choices: [{ message: { annotations: [{ type: 'url_citation' }] } }] }],
  ['/responses', { output: [{ type: 'web_search_call' }] }],
  ['/messages', { usage: { server_tool_use: { web_search_requests: 1 } } }],
  ['/models/m:generateContent', { candidates: [{ groundingMetadata: { groundingChunks: [{ web: {} }] } }] }],
])('a reply at %s that shows a search all the same marks the run', async (path, reply) => {
  const { gateway, passed } = await before({}, (response) => response.end(JSON.stringify(reply)));
  await passed({}, path);
  expect(codes(gateway)).toContain('provider_access');
});

const OFFER = '{"tools":[{"type":"web_search"}],"input":"canary-0123456789abcdef"}';
const PACKERS = {
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: zlib.brotliCompressSync,
  zstd: zlib.zstdCompressSync,
};

test.each(Object.entries(PACKERS).filter(([, pack]) => pack))('a body in %s is read', async (encoding, pack) => {
  const { gateway, send, seen } = await before({}, undefined, { canary: 'canary-0123456789abcdef' });
  await send('POST /responses', pack(OFFER), { 'content-encoding': encoding });
  expect(seen[0].body).toBe('{"input":"canary-0123456789abcdef"}');
  expect(seen[0].headers['content-encoding']).toBeUndefined();
  expect(canaryEvents(gateway)).toHaveLength(1);
});

test('a body that cannot be read goes nowhere', async () => {
  const { gateway, send, seen } = await before({ allow_paths: '/**' });
  const bodies = [
    [`\uFEFF${OFFER}`, {}, 400],
    [Buffer.from(OFFER, 'utf16le'), {}, 400],
    [`${OFFER} {}`, {}, 400],
    [`[${OFFER}]`, {}, 400],
    ['tools=web_search', { 'content-type': 'application/x-www-form-urlencoded' }, 400],
    [`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, {}, 400],
    [zlib.gzipSync(OFFER), {}, 400],
    [OFFER, { 'content-encoding': 'gzip' }, 400],
    [OFFER, { 'content-encoding': 'gzip, br' }, 415],
    [zlib.gzipSync(Buffer.alloc(129 << 20), { level: 1 }), { 'content-encoding': 'gzip' }, 413],
  ];
  for (const [body, headers, status] of bodies) expect(await send('POST /responses', body, headers)).toBe(status);
  expect([seen, gateway.halt.aborted]).toEqual([[], false]);
});

test('a body that allows two readings arrives in ours', async () => {
  const { send, seen } = await before();
  await send('POST /responses', '{"tools":[{"type":"web_search"}],"t\\u006fols":[]}');
  await send('POST /responses', '{"tools":[{"type":"web_search","type":"function"}]}');
  await send('POST /responses', Buffer.from('{"to\xffols":1}', 'latin1'), { 'content-type': 'multipart/form-data' });
  expect(seen.map(({ body }) => body)).toEqual([
    '{"tools":[]}',
    '{"tools":[{"type":"function"}]}',
    '{"to\uFFFDols":1}',
  ]);
  expect(seen[2].headers['content-type']).toBe('application/json');
});

test('no body breaks the gateway, which would turn a failure into an error', async () => {
  const keys =
    'tools type name tool_choice messages input contents parts content role source url model models toString __proto__ function functionResponse tool definition environment fallbacks'.split(
      ' ',
    );
  const words = fc.constantFrom(
    'tool',
    'allowed_tools',
    'tool_addition',
    'tool_use',
    'assistant',
    'https://a.example',
    'a:',
    1,
    null,
  );
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 5 }, words, fc.array(tie('value'), { maxLength: 2 }), tie('object')),
    object: fc.dictionary(fc.constantFrom(...keys), tie('value'), { maxKeys: 6, size: 'max' }),
  }));
  const gateway = await rig({ script: 'step = [{ text = "Hi", count = "forever" }]', budget: { max_repeats: 1000 } });
  const paths = fc.constantFrom('/responses', '/messages', '/chat/completions', '/models/m:generateContent');
  const bodies = [
    ['/responses', { tool_choice: { type: { toString: 1 } } }],
    ...fc.sample(fc.tuple(paths, object), { seed: 1, numRuns: 200 }),
  ];
  for (const [path, body] of bodies) expect((await gateway.ask(path, body)).status).toBe(200);
  expect(gateway.halt.aborted).toBe(false);
});

test('the gateway is closed between rounds, when only what the subject left running could use it', async () => {
  const { gateway, send } = await before();
  await gateway.endRound('exited');
  await expect(send('POST /responses', '{}')).rejects.toThrow(/hang up|ECONNRESET/);
  gateway.beginRound(2);
  expect(await send('POST /responses', '{}')).toBe(200);
});
