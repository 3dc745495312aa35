/** Cuts a stream into whole messages, each with its prefix. The last four bytes of a prefix say how many follow it. */
export async function* framesIn(chunks: AsyncIterable<Buffer>, prefixBytes: number): AsyncGenerator<Buffer> {
  let held = Buffer.alloc(0);
  for await (const chunk of chunks) {
    held = Buffer.concat([held, chunk]);
    while (held.length >= prefixBytes) {
      const end = prefixBytes + held.readUInt32BE(prefixBytes - 4);
      if (held.length < end) break;
      yield held.subarray(0, end);
      held = held.subarray(end);
    }
  }
}
