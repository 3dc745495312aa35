import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../../core/digest.js';

/** The key goes only into these, so that no upstream is tricked into echoing or storing it. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];

export function newToken(): string {
  return `dogfood-${randomBytes(20).toString('hex')}`;
}

/** The headers that hold the token. */
export function tokenHeaders(headers: IncomingHttpHeaders, token: string): string[] {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  const holds = (value: unknown): boolean =>
    typeof value === 'string' && timingSafeEqual(digest(value.replace(/^Bearer +/i, '')), digest(token));
  return KEY_HEADERS.filter((name) => holds(headers[name]));
}

/** Puts the key where the token was, and drops every other credential. */
export function withKey(headers: IncomingHttpHeaders, places: string[], key: string | undefined): IncomingHttpHeaders {
  const result = Object.fromEntries(Object.entries(headers).filter(([name]) => !KEY_HEADERS.includes(name)));
  if (key) for (const name of places) result[name] = name === 'authorization' ? `Bearer ${key}` : key;
  return result;
}
