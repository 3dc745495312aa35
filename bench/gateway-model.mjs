// Usage: node gateway-model.mjs THINK_MS
// The upstream of bench/gateway.ts. It has a process of its own, so that the gateway's work cannot delay it, and prints its URL.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';

const thinkMs = Number(process.argv[2]);
/** @type {(data: object) => string} */
const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const DELTA = event({ choices: [{ delta: { content: 'word ' } }] });
const REPLY = `${DELTA.repeat(10)}${event({ usage: { prompt_tokens: 5000, completion_tokens: 10 } })}data: [DONE]\n\n`;

/** @type {import('node:http').ServerResponse | undefined} */
let held;
const server = createServer({ noDelay: true }, async (request, response) => {
  await once(request.resume(), 'end');
  if (thinkMs > 0) await setTimeout(thinkMs);
  response.setHeader('content-type', 'text/event-stream');
  if (request.url?.endsWith('hold')) held = response;
  if (request.url?.endsWith('next')) held?.write(DELTA);
  if (response === held) response.flushHeaders();
  else response.end(REPLY);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
console.log(`http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`);
