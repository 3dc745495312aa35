import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { ignore } from '../../../src/core/async/scope.js';
import { EngineAgent } from '../../../src/engine/docker/api/connection.js';
import { findEndpoint } from '../../../src/engine/endpoint.js';
import { tempFolder } from '../../support/temp.js';

/**
 * A socket in front of the real engine, which lets a test make it misbehave.
 * `onCreate` may edit a container's settings. `replies` pairs a pattern for `METHOD url` with
 * a function that gets the engine's whole reply, and the response to write it to.
 * Upgrades that match `missing` get a 404, and never reach the engine.
 */
export async function meddler({ onCreate = ignore, replies = [], missing = /^$/ } = {}) {
  const agent = new EngineAgent(findEndpoint());
  const requests = [];
  const forward = ({ method, url, headers }) => {
    requests.push(`${method} ${url}`);
    return request({ agent, method, path: url, headers });
  };
  const server = createServer(async (incoming, response) => {
    let body: Buffer | undefined;
    if (incoming.url.startsWith('/containers/create')) {
      const settings = JSON.parse(await buffer(incoming));
      onCreate(settings);
      body = Buffer.from(JSON.stringify(settings));
      incoming.headers['content-length'] = body.length;
    }
    const onward = forward(incoming).on('error', () => response.destroy());
    const [, meddle] = replies.find(([pattern]) => pattern.test(requests.at(-1))) ?? [];
    if (body) onward.end(body);
    else incoming.pipe(onward);
    onward.on('response', async (reply) => {
      response.statusCode = reply.statusCode;
      if (meddle) meddle(await buffer(reply), response);
      else pipeline(reply, response, ignore);
    });
  });
  server.on('upgrade', (incoming, client) => {
    if (missing.test(`${incoming.method} ${incoming.url}`)) {
      return client.on('error', ignore).end('HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n');
    }
    const join = (_reply, link, head) => {
      client.write('HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n');
      client.write(head);
      client.on('error', ignore).pipe(link).on('error', ignore).pipe(client);
    };
    forward(incoming).on('error', ignore).on('upgrade', join).end();
  });
  const folder = tempFolder();
  const socket = join(folder, 'engine.sock');
  await once(server.listen(socket), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    agent.destroy();
  });
  return { folder, socket, requests, env: { DOCKER_HOST: `unix://${socket}` } };
}
