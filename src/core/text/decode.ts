import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** The WHATWG "decode": UTF-8, unless a byte order mark says UTF-16. The mark is dropped, and bad bytes become U+FFFD. */
export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}
