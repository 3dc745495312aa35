import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import {
  canaryEvents,
  codes,
  type Handler,
  KEY,
  origin,
  type Rig,
  replyTo,
  rig,
  type Seen,
  type Settings,
} from './rig.js';

async function before(
  handle?: Handler,
  settings: Settings = {},
): Promise<{ gateway: Rig; seen: Seen[]; port: number }> {
  const { url, seen, port } = await origin(handle);
  return { gateway: await rig({ config: { upstream: `${url}/v1/`, key_env: 'API_KEY' }, ...settings }), seen, port };
}

test('the key takes the place of the token, and the subject never gets it', async () => {
  const { gateway, seen } = await before();
  await gateway.ask('/chat/completions?a=1', { model: 'm' });
  await gateway.ask('/messages', {}, { 'x-api-key': gateway.token, authorization: 'other', 'x-echo': gateway.token });
  expect(seen).toMatchObject([
    { url: '/v1/chat/completions?a=1', body: '{"model":"m"}', headers: { authorization: `Bearer ${KEY}` } },
    { url: '/v1/messages', headers: { 'x-api-key': KEY, 'x-echo': gateway.token } },
  ]);
  expect(seen[1]?.headers.authorization).toBeUndefined();
  expect(gateway.env.API_KEY).toBe(gateway.token);
  expect(JSON.stringify([gateway.env, gateway.placeholders])).not.toContain(KEY);
});

test('the query of the upstream is kept', async () => {
  const { url, seen } = await origin();
  await (await rig({ config: { upstream: `${url}/ai?api-version=1` } })).ask('/responses?b=2', {});
  expect(seen[0]?.url).toBe('/ai/responses?api-version=1&b=2');
});

test("a request without this run's token goes nowhere", async () => {
  const [{ gateway, seen }, other] = [await before(), await before()];
  for (const headers of [{}, { authorization: 'Bearer wrong' }, { 'x-api-key': other.gateway.token }]) {
    expect((await gateway.ask('/chat/completions', {}, headers)).status).toBe(401);
  }
  expect(seen).toEqual([]);
  expect(codes(gateway)).toEqual(['no_requests', 'bad_token']);
});

test.each([
  '/../admin',
  '/a/../../admin',
  '/%2e%2E/admin',
  '/%252e%252e/admin',
  '/..%2fadmin',
  '/..;/admin',
  '/..',
  '/a\\b',
  '//b/c',
  '/a#b',
  '*',
])('the path %s is refused', async (path) => {
  const { gateway, seen } = await before();
  expect((await gateway.ask(path, {})).status).toBe(400);
  expect(seen).toEqual([]);
});

test('no Host header, absolute URL or redirect sends the key elsewhere', async () => {
  const elsewhere = await origin();
  const host = `127.0.0.1:${elsewhere.port}`;
  const { gateway, seen, port } = await before((response) =>
    response.writeHead(307, { location: elsewhere.url }).end(),
  );
  const headers = { authorization: `Bearer ${gateway.token}`, host, 'x-forwarded-host': host };
  expect((await gateway.ask('/responses', {}, headers)).status).toBe(307);
  expect((await gateway.ask(`${elsewhere.url}/responses`, {})).status).toBe(403);
  expect(elsewhere.seen).toEqual([]);
  expect(seen).toMatchObject([{ headers: { host: `127.0.0.1:${port}` } }]);
  expect(seen[0]?.headers['x-forwarded-host']).toBeUndefined();
});

test('an allowed host gets the token as it is, never the key', async () => {
  const allowed = await origin();
  const { gateway } = await before(undefined, { allowHosts: [`127.0.0.1:${allowed.port}`] });
  await gateway.ask(`${allowed.url}/chat/completions`, {});
  expect(allowed.seen[0]?.headers.authorization).toBe(`Bearer ${gateway.token}`);
});

test('a client that sends model requests to the proxy is served too', async () => {
  const { gateway, seen } = await before();
  await gateway.ask(`${gateway.url}/models/one`);
  const inner = `GET /models/two HTTP/1.1\r\nx-api-key: ${gateway.token}\r\nConnection: close\r\n\r\n`;
  expect(await gateway.raw(`CONNECT 127.0.0.1:${gateway.port} HTTP/1.1\r\n\r\n${inner}`)).toMatch(
    /Established.*200 OK/s,
  );
  expect(seen.map(({ url }) => url)).toEqual(['/v1/models/one', '/v1/models/two']);
});

test('a WebSocket gets 426', async () => {
  const { gateway } = await before();
  expect((await gateway.ask('/responses', undefined, { connection: 'upgrade', upgrade: 'websocket' })).status).toBe(
    426,
  );
});

test.each<[string, Handler]>([
  ['in a header', (response) => response.writeHead(401, { 'x-seen': KEY }).end()],
  [
    'in two writes',
    (response) => response.write(KEY.slice(0, 9), () => setTimeout(() => response.end(KEY.slice(9)), 20)),
  ],
  ['compressed', (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(KEY))],
  ['as the name of the model', (response) => response.end(JSON.stringify({ model: KEY }))],
])('a key that comes back %s is masked', async (_how, handle) => {
  const { gateway } = await before(handle);
  const all = JSON.stringify([await gateway.ask('/responses', {}), await gateway.turns()]);
  expect(all).toContain('[masked API_KEY]');
  expect(all).not.toContain(KEY);
});

test('a reply that cannot be checked for the key is withheld', async () => {
  const { gateway } = await before((response) => response.writeHead(200, { 'content-encoding': 'odd' }).end(KEY));
  expect(await gateway.ask('/responses', {})).toMatchObject({ status: 502, body: expect.stringContaining('odd') });
});

test('each event arrives before the next is sent, and the upstream is dropped when the client goes', async () => {
  let held: ServerResponse | undefined;
  const { gateway } = await before((response) => {
    held = response;
    response.flushHeaders();
  });
  const reply = await replyTo(gateway.open('/chat/completions', { stream: true }));
  for (const event of ['data: {"a":1}\n\n', 'data: {"a":2}\n\n']) {
    held?.write(event);
    expect(String((await once(reply, 'data'))[0])).toBe(event);
  }
  reply.destroy();
  await once(held as ServerResponse, 'close');
  expect(await gateway.turns()).toMatchObject([{ status: 200, outcome: 'cancelled', usage_missing: true }]);
});

test('the end of a round records a request that never got an answer', async () => {
  const { gateway, seen } = await before(() => {});
  const failed = once(gateway.open('/responses', {}), 'error');
  await expect.poll(() => seen.length).toBe(1);
  expect(await gateway.turns()).toMatchObject([{ status: null, outcome: 'cancelled', usage_missing: true }]);
  await failed;
});

test('a stream that the upstream cuts reaches the subject cut, with all that came', async () => {
  const { gateway } = await before((response) => response.write('data: {}\n\n', () => response.destroy()));
  const raw = await gateway.raw(`POST /responses HTTP/1.1\r\nx-api-key: ${gateway.token}\r\n\r\n`);
  expect(raw).toMatch(/data: \{\}\n\n\r\n$/);
  expect(await gateway.turns()).toMatchObject([{ outcome: 'cut' }]);
});

test('an upstream that hangs up is a 502 and a warning', async () => {
  const { gateway } = await before((response) => response.destroy());
  expect((await gateway.ask('/responses', {})).status).toBe(502);
  expect(await gateway.turns()).toMatchObject([{ status: null, outcome: 'error' }]);
  expect(codes(gateway)).toContain('upstream_unreachable');
});

test('a subject that leaves in mid-request, or sends nonsense, does not stop the gateway', async () => {
  const { gateway } = await before();
  const head = `POST /responses HTTP/1.1\r\nx-api-key: ${gateway.token}\r\n`;
  expect(await gateway.raw('\0nonsense\r\n\r\n')).toContain('400');
  expect(await gateway.raw(`${head}Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\nnonsense`)).toContain('400');
  expect((await gateway.ask('/responses', 'not json')).status).toBe(400);
  expect((await gateway.ask('/responses', '{"tools":7,"input":[null],"model":{}}')).status).toBe(200);
  await gateway.endRound();
  expect(gateway.halt.aborted).toBe(false);
});

test('pipelined requests are answered in turn, and one left waiting does not hold up the round', async () => {
  const { gateway, seen } = await before((response, { url }) => url?.endsWith('hang') || response.end('done'));
  const get = (path: string, more = ''): string =>
    `GET /models${path} HTTP/1.1\r\nx-api-key: ${gateway.token}\r\n${more}\r\n`;
  expect(await gateway.raw(get('/a') + get('/b', 'Connection: close\r\n'))).toMatch(/done.*done/s);
  const rest = gateway.raw(get('/hang') + get('/never'));
  await expect.poll(() => seen.length).toBe(3);
  expect(await gateway.turns()).toHaveLength(3);
  await rest;
});

test('the traffic is kept masked, and searched for the canary', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'dogfood-traffic-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [trafficFile, canary] = [join(folder, 'traffic.jsonl'), 'canary-0123456789abcdef'];
  const { gateway } = await before((response) => response.end(`got ${KEY}`), { trafficFile, canary });
  await gateway.ask('/responses', { input: KEY });
  expect(canaryEvents(gateway)).toEqual([]);
  expect(JSON.parse(readFileSync(trafficFile, 'utf8'))).toMatchObject({
    turn: 1,
    request: '{"input":"[masked API_KEY]"}',
    response: 'got [masked API_KEY]',
  });
  await gateway.ask('/responses', { input: btoa(`notes: ${canary}`) });
  expect(canaryEvents(gateway)).toEqual([{ type: 'canary.sent', to: 'the model' }]);
  const resumed = (await before(undefined, { canary, earlier: gateway.events })).gateway;
  await resumed.ask('/responses', { input: canary });
  expect(canaryEvents(resumed)).toEqual([]);
});

test('a turn that cannot be recorded ends the subject', async () => {
  const onEvent = (): never => {
    throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
  };
  const { gateway } = await before(undefined, { onEvent });
  await gateway.ask('/responses', {});
  expect(gateway.halt.reason).toMatchObject({ stop: 'lost', detail: { code: 'disk_full' } });
});

test('a key that cannot go into a header is refused', async () => {
  await expect(before(undefined, { key: 'sk-made\nup' })).rejects.toThrow('API_KEY holds a line break');
});
