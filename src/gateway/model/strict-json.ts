import { isUtf8 } from 'node:buffer';
import { type Fields, isFields, parseJson } from '../protocols/json.js';

/** Far above any real request, and far below what overflows the stack of code that walks one. */
const DEEPEST = 500;
const [QUOTE, COLON, BACKSLASH] = Buffer.from('":\\');

export interface ReadJson {
  /** Undefined if it is no JSON object, or one that is nested too deeply. */
  json: Fields | undefined;
  /** Whether another parser could read other JSON in it. */
  isAmbiguous: boolean;
}

/** Each key has one colon outside the strings. */
function keysWritten(bytes: Buffer): number {
  let keys = 0;
  for (let at = 0, inString = false; at < bytes.length; at++) {
    if (bytes[at] === BACKSLASH) at++;
    else if (bytes[at] === QUOTE) inString = !inString;
    else if (bytes[at] === COLON && !inString) keys++;
  }
  return keys;
}

/** Infinity if it is nested too deeply. */
function keysRead(value: unknown, depth = 0): number {
  if (!(value instanceof Object)) return 0;
  if (depth > DEEPEST) return Infinity;
  const values = Object.values(value);
  return values.reduce<number>((sum, one) => sum + keysRead(one, depth + 1), Array.isArray(value) ? 0 : values.length);
}

/** Parsers differ on which of two equal keys wins, and on bytes that are no UTF-8. */
export function readJson(bytes: Buffer): ReadJson {
  const json = parseJson(bytes.toString());
  const keys = keysRead(json);
  if (!isFields(json) || keys === Infinity) return { json: undefined, isAmbiguous: false };
  return { json, isAmbiguous: keys !== keysWritten(bytes) || !isUtf8(bytes) };
}
