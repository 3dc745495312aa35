import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Scope } from '../../../src/core/async/scope.js';
import { GIB, MIB } from '../../../src/core/text/units.js';
import { connectEngine } from '../../../src/engine/connect.js';
import type { ImageInfo, Images } from '../../../src/engine/images.js';
import { type Gateway, type GatewayOptions, openGateway } from '../../../src/gateway/gateway.js';
import { createSandbox } from '../../../src/sandbox/create.js';
import { dockerBackend } from '../../../src/sandbox/docker/backend.js';
import { type Ending, supervise } from '../../../src/sandbox/supervise.js';
import type { Session } from '../../../src/sandbox/types.js';
import { Masker } from '../../../src/secrets/masker.js';
import { packTar } from '../../../src/tree/tar/pack.js';
import { treeOfTexts } from '../../../src/tree/tree.js';
import { KEY, origin } from '../../unit/gateway/rig.js';

const limits = { pids: 128, memory: GIB, timeout_ms: 120_000 };

interface Opened {
  gateway: Gateway;
  session: Session;
  images: Images;
  /** Runs a subject behind the gateway, with the model's address in $URL. */
  subject(argv: string[], onOutput?: () => void): Promise<Ending & { output: string }>;
}

async function open(
  upstream: string,
  rest: Partial<GatewayOptions> = {},
  transport: 'auto' | 'copy' = 'auto',
): Promise<Opened> {
  const scope = new Scope();
  onTestFinished(() => scope.close());
  const scratchRoot = mkdtempSync(join(tmpdir(), 'dogfood-relay-'));
  scope.defer(() => rmSync(scratchRoot, { recursive: true, force: true }));
  const engine = connectEngine(scope);
  engine.images.pull = (reference) => Promise.reject(new Error(`would pull ${reference}`));
  const session = await dockerBackend(engine, transport).openSession(scope, scratchRoot);
  const model = { config: { upstream, key_env: 'KEY' }, key: KEY, keyName: 'KEY', budget: {} };
  const options = { model, allowHosts: [], masker: new Masker({ KEY }), earlier: [], onEvent: () => {} };
  const gateway = await openGateway(scope, session, { ...options, ...rest });
  const image = (await engine.images.inspect('dogfood-base:local')) as ImageInfo;

  const subject: Opened['subject'] = async (argv, onOutput) => {
    const env = { ...gateway.env, URL: gateway.placeholders.model_url ?? '' };
    const box = await createSandbox(session, { role: 'subject', image, argv, env, egress: gateway.egress, limits });
    let output = '';
    const ending = await supervise(await box.start(), {
      limits,
      halt: gateway.halt,
      onOutput: (_name, chunk) => {
        output += chunk;
        onOutput?.();
      },
    });
    return { ...ending, output };
  };
  return { gateway, session, images: engine.images, subject };
}

describe.each(['auto', 'copy'] as const)('with transport %s', (transport) => {
  test("a subject with only a loopback reaches the host's model and an allowed host, and nothing else", async () => {
    const model = await origin((response, { headers }) => response.end(`model saw ${headers.authorization}`));
    const files = await origin((response) => response.end(Buffer.alloc(20 * MIB)));
    const { gateway, subject } = await open(model.url, { allowHosts: [`127.0.0.1:${files.port}`] }, transport);
    const { output } = await subject([
      'sh',
      '-c',
      `tail -n +3 /proc/net/dev | cut -d: -f1 | grep -x ' *\\(lo\\|eth.*\\)' | xargs
       printf '%5000000s' {} | curl -s -H "Authorization: Bearer $KEY" --data-binary @- $URL/responses; echo
       curl -s ${files.url} | wc -c
       curl -s --proxytunnel ${files.url} | wc -c
       curl -s -o /dev/null -w '%{http_code}\\n' ${model.url}
       curl -s --noproxy '*' ${model.url}; echo "direct $?"`,
    ]);
    expect(output.split('\n')).toEqual([
      'lo',
      'model saw Bearer [masked KEY]',
      '20971520',
      '20971520',
      '403',
      'direct 7',
      '',
    ]);
    expect(model.seen.map(({ body }) => body.length)).toEqual([5_000_000]);
    expect(await gateway.endRound()).toMatchObject({ requests: 1 });
  });

  test('the link outlasts a storm of resets, and a reader that stalls holds up nobody else', async () => {
    const model = await origin((response, { url }) =>
      response.end(url === '/models/large' ? Buffer.alloc(40 * MIB) : 'alive'),
    );
    const { subject } = await open(model.url, {}, transport);
    const program = `
import os, socket, struct, urllib.request as web
url, key = os.environ["URL"], os.environ["KEY"]
get = lambda path: web.urlopen(web.Request(url + path, headers={"x-api-key": key}))
stalled = get("/models/large")
for n in range(1500):
    with socket.create_connection(("127.0.0.1", int(url.split(":")[2]))) as one:
        one.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        one.send(b"GET /")
    if n % 50 == 0: get("/").read()
print(get("/").read().decode(), len(stalled.read()))`;
    expect(await subject(['python3', '-c', program])).toMatchObject({ stop: 'exited', output: 'alive 41943040\n' });
  });

  test('a client that leaves is noticed by the upstream, while the subject lives on', async () => {
    let dropped = false;
    const model = await origin((response, { url }) =>
      url === '/models/hang'
        ? response.on('close', () => (dropped = true)).write('data: {}\n\n')
        : response.end(`${dropped}`),
    );
    const { subject } = await open(model.url, {}, transport);
    const script = `ask() { curl -s -H "x-api-key: $KEY" "$@"; }; ask -m 1 $URL/models/hang; until ask $URL/models/dropped | grep true; do :; done`;
    expect(await subject(['sh', '-c', script])).toMatchObject({ exitCode: 0, output: expect.stringContaining('true') });
  });

  test('of 300 requests at once on connections that stay open, none is dropped', async () => {
    const held = [];
    const model = await origin((response) => {
      held.push(response);
      if (model.seen.length >= 256) for (const one of held.splice(0)) one.end('ok');
    });
    const { subject } = await open(model.url, {}, transport);
    const program = `
import http.client, os
all = [http.client.HTTPConnection(os.environ["URL"][7:]) for _ in range(300)]
for one in all: one.request("GET", "/", headers={"x-api-key": os.environ["KEY"]})
print(sum(one.getresponse().read() == b"ok" for one in all))`;
    expect(await subject(['python3', '-c', program])).toMatchObject({ output: '300\n' });
  });
});

test('the subject is ended when the relay dies', async () => {
  const { gateway, subject } = await open((await origin()).url);
  const id = gateway.egress.kind === 'gateway' ? gateway.egress.tunnel : '';
  const ending = await subject(['sh', '-c', 'echo up; sleep 100'], () => execa('docker', ['kill', id]));
  expect(ending).toMatchObject({ stop: 'lost', detail: { code: 'relay_lost' } });
});

test('relay_image is used, or pulled, and never replaced by another', async () => {
  const { url } = await origin();
  await expect(open(url, { relayImage: 'dogfood-base:local' })).resolves.toBeDefined();
  await expect(open(url, { relayImage: 'dogfood-absent:1' })).rejects.toThrow('would pull dogfood-absent:1');
});

test('an image that cannot run the relay is an error that says why', async () => {
  const { url } = await origin();
  const { session, images } = await open(url);
  const tag = `dogfood-test-empty:${process.pid}`;
  await images.import(Readable.from(packTar(treeOfTexts({ empty: '' }), session.user)), {
    tag,
    labels: {},
  });
  onTestFinished(async () => void (await images.remove(tag)));
  await expect(open(url, { relayImage: tag })).rejects.toMatchObject({
    code: 'relay_lost',
    message: expect.stringMatching(/exited with code \d+: ./),
  });
});
