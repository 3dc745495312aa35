import type { Writable } from 'node:stream';

/** Sends all that is written in this turn of the event loop as one packet, since each packet wakes other processes. */
export function corkForThisTurn(stream: Writable | null): void {
  if (!stream || stream.writableCorked) return;
  stream.cork();
  setImmediate(() => stream.uncork());
}
