import { chat } from './chat.js';
import { messages } from './messages.js';
import { responses } from './responses.js';
import type { Protocol } from './types.js';

export interface Route {
  protocol: Protocol;
  /** `turn` asks for the next message; `other` may spend tokens in a way that we know less about; `free` spends none. */
  kind: 'turn' | 'other' | 'free';
}

const TURNS: [RegExp, Protocol][] = [
  [/\/chat\/completions\/?$/, chat],
  [/\/responses\/?$/, responses],
  [/\/messages\/?$/, messages],
];

export function routeOf(method: string, path: string): Route {
  const [, turn] = TURNS.find(([pattern]) => pattern.test(path)) ?? [];
  const protocol = turn ?? (path.includes('/responses/') ? responses : path.includes('/messages/') ? messages : chat);
  if (method !== 'POST' || /\/(count_tokens|input_tokens)$/.test(path)) return { protocol, kind: 'free' };
  return { protocol, kind: turn ? 'turn' : 'other' };
}
