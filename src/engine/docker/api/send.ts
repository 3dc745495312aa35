import { type Agent, type ClientRequest, type IncomingMessage, request } from 'node:http';
import { type ParsedUrlQueryInput, stringify } from 'node:querystring';
import type { Duplex } from 'node:stream';
import type Dockerode from 'dockerode';

// dockerode describes each request, and its modem would send it. That modem made a small run 9% slower: it loads
// TLS, parses each URL several times, and formats each request for a log that is off.

export type Request = Parameters<Dockerode['modem']['dial']>[0];

function urlOf({ path, options = {} }: Request): string {
  if (!path.endsWith('?')) return path;
  const { abortSignal: _signal, authconfig: _login, ...plain } = options;
  const query = stringify((options._query ?? plain) as ParsedUrlQueryInput);
  return query === '' ? path.slice(0, -1) : path + query;
}

/** Plain options are the query if the path ends with a `?`, and otherwise the body. */
function jsonOf({ path, method, options }: Request): string | undefined {
  return method === 'POST' ? JSON.stringify(path.endsWith('?') ? options?._body : options) : undefined;
}

/** In the URL-safe alphabet, but with the padding that Node would leave out. */
function loginHeader(login: object): string {
  return Buffer.from(JSON.stringify(login)).toString('base64').replaceAll('+', '-').replaceAll('/', '_');
}

export function send(agent: Agent, asked: Request): ClientRequest {
  const { method, file, hijack, authconfig, abortSignal: signal } = asked;
  const json = jsonOf(asked);
  const headers = {
    ...(json && { 'Content-Type': 'application/json' }),
    ...(file && { 'Content-Type': 'application/tar' }),
    ...(authconfig && { 'X-Registry-Auth': loginHeader(authconfig) }),
    ...(hijack && { Connection: 'Upgrade', Upgrade: 'tcp' }),
    ...asked.headers,
  };
  const sent = request({ agent, host: 'docker', method, path: urlOf(asked), headers, signal });
  if (typeof file === 'object' && 'pipe' in file) file.on('error', (error) => sent.destroy(error)).pipe(sent);
  else sent.end(file ?? json);
  return sent;
}

/** A reply that is cut off is an error. */
export function bodyOf(reply: IncomingMessage | Duplex): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    reply.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
    reply.on('end', () => resolve(Buffer.concat(chunks).toString()));
  });
}

function wordsIn(body: string): string {
  try {
    const { message, error } = JSON.parse(body);
    return String(message || error || body);
  } catch {
    return body;
  }
}

/** The reply, or the connection of one that was upgraded. A refusal is thrown, with its `statusCode`. */
export function replyTo(sent: ClientRequest): Promise<IncomingMessage | Duplex> {
  return new Promise((resolve, reject) => {
    sent.on('error', reject);
    sent.on('upgrade', (_reply, link, head) => {
      if (head.length > 0) link.unshift(head);
      resolve(link);
    });
    sent.on('response', (reply) => {
      const { statusCode = 0 } = reply;
      // 304 says that it was so already.
      if (statusCode < 300 || statusCode === 304) return resolve(reply);
      bodyOf(reply).then((body) => reject(Object.assign(new Error(wordsIn(body)), { statusCode })), reject);
    });
  });
}
