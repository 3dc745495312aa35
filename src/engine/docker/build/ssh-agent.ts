import { connect } from 'node:net';
import { framesIn } from './frames.js';

// In the SSH agent protocol, a message is its length, one byte for its type, and the rest.

const LENGTH_BYTES = 4;
const LIST_KEYS = 11;
const SIGN = 13;
const FAILURE = Buffer.from([0, 0, 0, 1, 5]);

async function ask(socket: string, request: Buffer): Promise<Buffer> {
  const agent = connect(socket);
  agent.write(request);
  for await (const reply of framesIn(agent, LENGTH_BYTES)) return reply;
  return FAILURE;
}

/** A build may list the keys and sign with them. It may not add or remove one, lock the agent, or have it load a library. */
export async function* agentReplies(socket: string, requests: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const request of framesIn(requests, LENGTH_BYTES)) {
    const type = request[LENGTH_BYTES];
    yield type === LIST_KEYS || type === SIGN ? await ask(socket, request).catch(() => FAILURE) : FAILURE;
  }
}
