import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { MIB } from '../../core/units.js';
import { parseFields } from './json.js';
import type { ParsedReply, Protocol } from './types.js';

/** A larger reply or event is passed on unread, and its usage is unknown. */
const LARGEST_READ = 64 * MIB;

export interface ReplyReader {
  parsed: ParsedReply;
  push(chunk: Buffer): void;
  /** Call it only for a reply that arrived in full. */
  end(): void;
}

/** Follows a reply as it passes. Of a stream it holds one event at a time. */
export function replyReader(protocol: Protocol): ReplyReader {
  const parsed: ParsedReply = { tokens: {}, texts: new Map(), reasoning: new Map(), calls: new Map() };
  const decoder = new StringDecoder();
  let tooLarge = false;
  const events = createParser({
    maxBufferSize: LARGEST_READ,
    onError: ({ type }) => {
      tooLarge ||= type === 'max-buffer-size-exceeded';
    },
    onEvent: ({ data }) => {
      if (data === '[DONE]') parsed.ending ??= 'ok';
      else protocol.readEvent(parseFields(data), parsed);
    },
  });
  // Servers mislabel their streams, so the first line decides.
  let isStream: boolean | undefined;
  let held = '';

  function push(chunk: Buffer): void {
    if (tooLarge) return;
    held += decoder.write(chunk);
    if (isStream === undefined && held.trimStart().length >= 6) isStream = /^\s*(data|event|id|retry|):/.test(held);
    tooLarge = held.length > LARGEST_READ;
    if (isStream) events.feed(held);
    if (isStream || tooLarge) held = '';
  }

  function end(): void {
    if (!isStream) protocol.readWhole(parseFields(held), parsed);
    if (!isStream || tooLarge) parsed.ending ??= 'ok';
    else events.feed('\n\n');
  }

  return { parsed, push, end };
}
