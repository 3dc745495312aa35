import { chat } from './chat.js';
import { messages } from './messages.js';
import { responses } from './responses.js';
import type { Protocol } from './types.js';

export interface Route {
  protocol: Protocol;
  /** `turn` asks for the next message; `other` may spend tokens in a way that we know less about; `free` spends none. */
  kind: 'turn' | 'other' | 'free';
}

/** To add a protocol, implement `Protocol` in a file beside this one, and list it with the end of its URL's path. */
const PROTOCOLS: { path: string; protocol: Protocol }[] = [
  { path: '/responses', protocol: responses },
  { path: '/messages', protocol: messages },
  { path: '/chat/completions', protocol: chat },
];

export function routeOf(method: string, path: string): Route {
  const turn = PROTOCOLS.find((one) => path.endsWith(one.path) || path.endsWith(`${one.path}/`));
  const protocol = (turn ?? PROTOCOLS.find((one) => path.includes(`${one.path}/`)))?.protocol ?? chat;
  if (method !== 'POST' || /\/(count_tokens|input_tokens)$/.test(path)) return { protocol, kind: 'free' };
  return { protocol, kind: turn ? 'turn' : 'other' };
}
