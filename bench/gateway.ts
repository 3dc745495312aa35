// What the gateway costs: the time that it adds to a request and to a streamed event, and its memory over many turns.
// Run it with `docker/with-engine.sh npx tsx bench/gateway.ts`. It exits 1 if a figure misses its target.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { execa } from 'execa';
import { dir } from 'tmp-promise';
import { DEFAULT_LIMITS } from '../src/config/project.js';
import { connect } from '../src/context/connect.js';
import { packageFile } from '../src/core/files.js';
import { type Scope, withScope } from '../src/core/scope.js';
import { MIB } from '../src/core/units.js';
import { type Gateway, openGateway } from '../src/gateway/gateway.js';
import { createSandbox } from '../src/sandbox/create.js';
import { supervise } from '../src/sandbox/supervise.js';
import type { SandboxSpec, Session } from '../src/sandbox/types.js';
import { Masker } from '../src/secrets/masker.js';

const KEY = 'sk-made-up-0123456789abcdef';
const CLIENT = packageFile('bench/gateway-client.mjs');
const MOST_ADDED_MS = 3;
const MOST_GROWTH_MIB = 2;

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;
const DELTA = event({ choices: [{ delta: { content: 'word ' } }] });
const REPLY = `${DELTA.repeat(10)}${event({ usage: { prompt_tokens: 5000, completion_tokens: 10 } })}data: [DONE]\n\n`;

async function startUpstream(scope: Scope): Promise<string> {
  let held: ServerResponse | undefined;
  const server = createServer({ noDelay: true }, async (request, response) => {
    await once(request.resume(), 'end');
    response.setHeader('content-type', 'text/event-stream');
    if (request.url?.endsWith('hold')) held = response;
    if (request.url?.endsWith('next')) held?.write(DELTA);
    if (response === held) response.flushHeaders();
    else response.end(REPLY);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function direct(upstream: string, mode: string, count: number): Promise<number> {
  return Number((await execa(process.execPath, [CLIENT, mode, upstream, `${count}`], { env: { KEY } })).stdout);
}

interface Behind {
  session: Session;
  image: SandboxSpec['image'];
  gateway: Gateway;
}

async function behind({ session, image, gateway }: Behind, mode: string, count: number): Promise<number> {
  const argv = ['node', '/bench/client.mjs', mode, `${gateway.placeholders.model_url}`, `${count}`];
  const files = { '/bench/client.mjs': readFileSync(CLIENT) };
  const [{ env, egress }, limits] = [gateway, DEFAULT_LIMITS];
  const sandbox = await createSandbox(session, { role: 'subject', image, argv, env, egress, files, limits });
  let output = '';
  const { exitCode } = await supervise(await sandbox.start(), {
    limits,
    onOutput: (_name, chunk) => (output += chunk),
  });
  await gateway.endRound();
  if (exitCode !== 0) throw new Error(`the client failed: ${output}`);
  return Number(output);
}

function liveMemory(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc(); gc()');
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / MIB;
}

function report(what: string, figure: number, unit: string, most: number, detail: string): void {
  console.log(`${what}: ${figure.toFixed(2)} ${unit} (${detail}; target: at most ${most})`);
  if (figure > most) process.exitCode = 1;
}

await withScope(async (scope) => {
  const upstream = await startUpstream(scope);
  const scratch = await dir({ unsafeCleanup: true });
  scope.defer(scratch.cleanup);
  const { backend, images } = connect(scope);
  const image = await images.inspect('dogfood-base:local');
  if (!image) throw new Error('dogfood-base:local is missing; run this through docker/with-engine.sh');
  const session = await backend.openSession(scope, scratch.path);
  const model = { config: { upstream, key_env: 'KEY' }, key: KEY, keyName: 'KEY', budget: {} };
  const options = { model, allowHosts: [], masker: new Masker({ KEY }), earlier: [], onEvent: () => {} };
  const gateway = await openGateway(scope, session, options);

  const timings = { latency: 'added to a 20 KB request', stream: 'added to a request and the event that it triggers' };
  for (const [mode, what] of Object.entries(timings)) {
    const [without, within] = [
      await direct(upstream, mode, 2000),
      await behind({ session, image, gateway }, mode, 2000),
    ];
    report(what, within - without, 'ms', MOST_ADDED_MS, `medians ${without.toFixed(2)} and ${within.toFixed(2)}`);
  }
  await behind({ session, image, gateway }, 'churn', 500);
  const before = liveMemory();
  await behind({ session, image, gateway }, 'churn', 10_000);
  const growth = liveMemory() - before;
  report('growth over 10,000 turns', growth, 'MiB', MOST_GROWTH_MIB, `from ${before.toFixed(1)}, a connection each`);
});
