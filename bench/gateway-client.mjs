// Usage: node gateway-client.mjs latency|stream|churn|long URL COUNT
// The client of bench/gateway.ts. The same code runs on the host and behind the gateway, and prints a median in ms.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';

const [mode, url, count] = process.argv.slice(2);
const agent = new Agent({ keepAlive: mode !== 'churn', noDelay: true });
const messages = Array.from({ length: 20 }, () => ({ role: 'user', content: 'word '.repeat(200) }));
let body = Buffer.from(JSON.stringify({ model: 'bench', messages, stream: true }));

/**
 * A context of 400 KB, as 200 exchanges. Each turn drops the oldest and adds a new one.
 * @param {number} turn
 * @returns {Buffer<ArrayBuffer>}
 */
function longBody(turn) {
  const history = Array.from({ length: 200 }, (_, index) => [
    { role: 'assistant', content: 'word '.repeat(10) },
    { role: 'user', content: `line "${turn + index}" of the output\n`.repeat(80).slice(0, 1750) },
  ]);
  return Buffer.from(JSON.stringify({ model: 'bench', messages: [messages[0], ...history.flat()], stream: true }));
}

/**
 * @param {string} query
 * @returns {Promise<import('node:http').IncomingMessage>}
 */
async function ask(query) {
  const headers = { authorization: `Bearer ${process.env.KEY}` };
  const sent = request(`${url}/chat/completions?${query}`, { method: 'POST', agent, headers });
  const [reply] = await once(sent.end(body), 'response');
  if (reply.statusCode !== 200) throw new Error(`${reply.statusCode}: ${await text(reply)}`);
  return reply;
}

/** @type {number[]} */
const samples = [];
if (mode === 'stream') {
  // The upstream sends the next event only when it is asked to, so a gateway that held one back would hang here.
  const events = (await ask('hold'))[Symbol.asyncIterator]();
  for (let n = 0; n < Number(count); n++) {
    const start = performance.now();
    const nudge = ask('next').then(text);
    await events.next();
    samples.push(performance.now() - start);
    await nudge;
  }
} else {
  for (let n = 0; n < Number(count); n++) {
    if (mode === 'long') body = longBody(n);
    const start = performance.now();
    await text(await ask(''));
    samples.push(performance.now() - start);
  }
}
console.log(samples.sort((a, b) => a - b)[samples.length >> 1]);
process.exit(0);
