import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, runScript, shellProject } from '../../support/cli.js';
import { origin } from '../../unit/gateway/rig.js';

const subject = { env: { URL: '{model_url}' } };
const post = (path, body, flags = '') => `curl -s ${flags} -d '${JSON.stringify(body)}' "$URL${path}"`;
const FAILS = ['--verify', 'test -f done'];
const answer = (response, status, body) => response.writeHead(status).end(JSON.stringify(body));

async function provider(handle, model = {}) {
  const { url, seen } = await origin(handle);
  return { seen, project: shellProject({ subject, model: { upstream: url, ...model } }) };
}

const REACH_OUT = [
  'curl -s -X DELETE $URL/files/x',
  post('/fine_tuning/jobs', {}),
  post('/batches', {}),
  post('/v1/messages', { tools: [{ type: 'web_search_20250305', name: 'web_search' }] }),
  post('/v1beta/models/m:generateContent', { tools: [{ googleSearch: {} }] }),
  post('/responses', { input: [{ type: 'additional_tools', tools: [{ type: 'web_search' }] }] }),
].join('\n');
const TOOLS = ['web_search_20250305', 'googleSearch', 'web_search'];

test('the key opens only the model, and the record and the summary say what was held back', async () => {
  const { seen, project } = await provider();
  const { json, stdout } = await runScript(project, REACH_OUT);
  expect(seen.map(({ body }) => body)).toEqual(['{}', '{}', '{"input":[{"type":"additional_tools","tools":[]}]}']);
  expect(json.usage).toMatchObject({
    withheld: TOOLS,
    refused: ['DELETE /files/x', 'POST /fine_tuning/jobs', 'POST /batches'],
  });
  expect(stdout).not.toContain('granted');
  expect((await dogfood(project, ['show', 'last'])).stdout).toMatch(
    /withheld +web_search_20250305.*refused +DELETE \/files\/x/s,
  );
});

test('what the user allows goes through and marks the run, and a fixture can allow nothing', async () => {
  const { seen, project } = await provider(undefined, { allow_paths: ['POST /batches'], allow_provider_tools: true });
  const { json } = await runScript(project, REACH_OUT);
  expect([seen.length, json.usage.granted]).toEqual([4, ['POST /batches', ...TOOLS]]);
  expect((await dogfood(project, ['show', 'last'])).stdout).toMatch(/weaker .*POST \/batches/);
  for (const asks of [
    'model.allow_provider_tools = true',
    'limits.allow_paths = ["/**"]',
    'limits.max_repeats = false',
  ]) {
    const strangers = shellProject({}, { 'task/fixture.toml': asks });
    expect((await runScript(strangers, 'true')).exitCode).toBe(2);
  }
});

test('the record and the summary name the model that answered after a fallback', async () => {
  const { project } = await provider((response, { body }) =>
    body.includes('large')
      ? answer(response, 404, { error: { message: 'model: large' } })
      : answer(response, 200, { model: 'small-2025' }),
  );
  const script = ['large', 'small'].map((model) => post('/v1/messages', { model })).join('\n');
  const { stdout, exitCode } = await dogfood(project, ['run', '--fixture', 'task', '--verify', 'true', '--', script]);
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/answered +small-2025\n/)]);
  expect((await dogfoodJson(project, ['show', 'last'])).json.usage.models).toEqual(['small-2025']);
});

const LOOPING_AGENT = `
const tools = [{ type: 'function', function: { name: 'bash' } }];
let messages = [];
for (let n = 1; n <= 70; n++) {
  const reply = await fetch(process.env.URL + '/chat/completions', { method: 'POST', body: JSON.stringify({ tools, messages }) });
  const { id } = (await reply.json()).choices[0].message.tool_calls[0];
  const noise = { chunk_id: crypto.randomUUID().slice(0, 6), at: new Date(n * 1000), group: 'Process Group PGID: ' + (n * 3) };
  messages = [{ role: 'tool', tool_call_id: id, content: JSON.stringify({ ...noise, error: 'no rule' }) }];
}`;

test.each([
  [{}, 'budget'],
  [{ max_repeats: false }, 'exited'],
])('with %j, a loop whose results hold times and ids ends by "%s"', async (model, stop) => {
  const files = { 'model.toml': 'step = [{ tool = "bash", count = "forever" }]', 'task/agent.mjs': LOOPING_AGENT };
  const { json } = await runScript(
    shellProject({ subject, model: { script: 'model.toml', ...model } }, files),
    'node agent.mjs',
  );
  expect([json.rounds[0].stop, json.usage.requests < 60]).toEqual([stop, stop === 'budget']);
});

test.each([
  [
    '/v1/messages',
    400,
    { type: 'invalid_request_error', message: 'You have reached your specified API usage limits.' },
  ],
  ['/responses', 404, { code: 'model_not_found', message: 'The model `m` does not exist' }],
  [
    '/v1beta/models/m:generateContent',
    400,
    { status: 'FAILED_PRECONDITION', message: 'User location is not supported' },
  ],
])('at %s, a %i for the account is provider_refused', async (path, status, error) => {
  const { project } = await provider((response) => answer(response, status, { error }));
  const { json } = await runScript(project, post(path, { model: 'm' }), FAILS);
  expect(json.verdict).toBe('error');
  expect(json.reasons[0]).toMatchObject({ code: 'provider_refused', message: expect.stringContaining(error.message) });
});

test('one chunk and then nothing is provider_unavailable', async () => {
  const { project } = await provider((response) => response.write('data: {"choices":[]}\n\n'));
  const { json } = await runScript(project, post('/chat/completions', { stream: true }), [...FAILS, '--timeout', '3s']);
  expect([json.verdict, json.reasons[0].code]).toEqual(['error', 'provider_unavailable']);
});

test("a suite goes on after a policy's refusal, and tries neither it nor a self-made one again", {
  tags: 'slow',
}, async () => {
  const failed = { type: 'response.failed', response: { error: { code: 'cyber_policy', message: 'Flagged' } } };
  const { url, seen } = await origin((response, { body }) => {
    if (body.includes('exploit')) return response.end(`data: ${JSON.stringify(failed)}\n\n`);
    return body.includes('nope')
      ? answer(response, 404, { error: { code: 'model_not_found' } })
      : answer(response, 200, {});
  });
  const fixture = (...bodies) => {
    const prompt = bodies.map((body) => post('/responses', body)).join('\n');
    return `prompt = ${JSON.stringify(prompt)}\nverify.command = "test -f done"`;
  };
  const files = {
    'all/a/fixture.toml': fixture({ input: 'exploit' }),
    'all/b/fixture.toml': fixture({ model: 'm' }, { model: 'nope' }),
    'all/c/fixture.toml': fixture({ model: 'm' }, { input: 'more exploit' }),
  };
  const project = shellProject({ subject, model: { upstream: url } }, files);
  const { json } = await dogfoodJson(project, ['suite', 'all', '--jobs', '1']);
  expect(json.runs.map(({ verdict }) => verdict)).toEqual(['error', 'failed', 'failed']);
  expect(seen.filter(({ body }) => /exploit|nope/.test(body))).toHaveLength(3);
  const refused = await dogfoodJson(project, ['show', json.runs[0].id]);
  expect(refused.json.reasons[0]).toMatchObject({
    code: 'provider_policy',
    message: expect.stringMatching(/cyber_policy.*Flagged/),
  });
});
