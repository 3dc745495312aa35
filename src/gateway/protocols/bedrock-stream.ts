import { type Fields, parseFields, textOf } from './json.js';

/** A frame is its length, the length of its headers, a checksum, the headers, the payload and another checksum. */
const PRELUDE = 12;
const CHECKSUM = 4;

/** A frame's length is under 16 MiB, so it starts with a byte that no text does. */
export function isBedrockStream(start: Buffer): boolean {
  return start[0] === 0;
}

/** Bedrock wraps each of Anthropic's events in a binary frame. Returns a function that takes the stream's chunks. */
export function bedrockEvents(onEvent: (data: Fields) => void): (chunk: Buffer) => void {
  let held: Buffer | undefined = Buffer.alloc(0);
  return (chunk) => {
    held &&= Buffer.concat([held, chunk]);
    while (held && held.length >= PRELUDE) {
      const length = held.readUInt32BE(0);
      if (length < PRELUDE || !isBedrockStream(held)) held = undefined;
      if (!held || held.length < length) return;
      const payload = parseFields(held.toString('utf8', PRELUDE + held.readUInt32BE(4), length - CHECKSUM));
      const event = textOf(payload.bytes);
      // A frame with no event in it is an exception.
      onEvent(event ? parseFields(Buffer.from(event, 'base64').toString()) : { type: 'error', error: payload });
      held = held.subarray(length);
    }
  };
}
