import { PassThrough, type Readable } from 'node:stream';

const HEADER = 8;
const STDERR = 2;

/** Splits an attached stream into its two outputs. Unlike dockerode's own, it stops reading while a reader lags. */
export function demultiplex(source: Readable): { stdout: Readable; stderr: Readable } {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let header: Buffer = Buffer.alloc(0);
  let target = stdout;
  let remaining = 0;

  source.on('data', (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; ) {
      const part = chunk.subarray(at, at + (remaining || HEADER - header.length));
      at += part.length;
      if (remaining > 0) {
        remaining -= part.length;
        if (!target.destroyed && !target.write(part)) source.pause();
        continue;
      }
      header = Buffer.concat([header, part]);
      if (header.length < HEADER) continue;
      target = header[0] === STDERR ? stderr : stdout;
      remaining = header.readUInt32BE(4);
      header = Buffer.alloc(0);
    }
  });
  const resume = (): void => {
    if (!stdout.writableNeedDrain && !stderr.writableNeedDrain) source.resume();
  };
  for (const output of [stdout, stderr]) {
    output.on('drain', resume).on('close', resume);
    source.on('end', () => output.end()).on('close', () => output.end());
  }
  return { stdout, stderr };
}
