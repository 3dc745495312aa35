import { randomBytes, timingSafeEqual } from 'node:crypto';
import { sha256 } from '../../core/digest.js';
import type { ModelRequest } from './types.js';

/** The key goes only into these and the parameter `key`, so that no upstream is tricked into echoing or storing it. */
export const KEY_HEADERS: string[] = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];

export function newToken(): string {
  return `dogfood-${randomBytes(20).toString('hex')}`;
}

/** The subject's headers and query, with the key where the token was. */
export type Credentials = Pick<ModelRequest, 'headers' | 'query' | 'keyParameter'> & { hadToken: boolean };

/** Drops every other header that could hold a credential. Gemini also takes its key in the query. */
export function swapToken(
  sent: Pick<ModelRequest, 'headers' | 'query'>,
  token: string,
  key: string | undefined,
): Credentials {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  const holds = (value: unknown): boolean =>
    typeof value === 'string' && timingSafeEqual(digest(value.replace(/^Bearer +/i, '')), digest(token));
  const places = KEY_HEADERS.filter((name) => holds(sent.headers[name]));
  const headers = Object.fromEntries(Object.entries(sent.headers).filter(([name]) => !KEY_HEADERS.includes(name)));
  if (key) for (const name of places) headers[name] = name === 'authorization' ? `Bearer ${key}` : key;
  const parameters = sent.query.split('&');
  const others = parameters.filter((one) => !(one.startsWith('key=') && holds(one.slice('key='.length))));
  const inQuery = others.length < parameters.length;
  return {
    headers,
    query: others.join('&'),
    keyParameter: inQuery && key ? `key=${encodeURIComponent(key)}` : undefined,
    hadToken: inQuery || places.length > 0,
  };
}
