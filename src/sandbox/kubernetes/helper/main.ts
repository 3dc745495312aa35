import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import { connect } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { ignore } from '../../../core/async/scope.js';
import { messageOf } from '../../../core/errors.js';
import { MIB } from '../../../core/text/units.js';
import { Checked } from './checked.js';
import { type HelperSetup, SOCKET } from './layout.js';
import { type Operations, openOperations } from './operations.js';
import { prepare } from './prepare.js';

// The program of each pod's helper container. It serves one connection from the launcher, and ends with it.
// That connection is an exec of this program with no argument, which joins its own streams to the socket.

/** The launcher pings far more often. Without it, a subject must not go on. */
const SILENCE_MS = 90_000;

async function serve(operations: Operations, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
  const [name, argument]: [keyof Operations, never] = JSON.parse(String(headers.call));
  const input = new Checked(stream.on('error', ignore).iterator({ destroyOnReturn: false }));
  try {
    const result = await operations[name](argument, input);
    const received = await input.digest();
    const output = new Checked(
      name === 'pack' ? (result as Iterable<Buffer>) : [Buffer.from(JSON.stringify([result]))],
    );
    stream.respond({ received }, { waitForTrailers: true });
    stream.on('wantTrailers', async () => stream.sendTrailers({ sent: await output.digest() }));
    await pipeline(output, stream);
  } catch (error) {
    if (stream.headersSent || stream.destroyed) stream.destroy(error as Error);
    else stream.respond({ ':status': 500, error: encodeURIComponent(messageOf(error)) }, { endStream: true });
  }
}

function listen(setup: HelperSetup): void {
  prepare(setup);
  const operations = openOperations(setup);
  const server = createServer({ settings: { initialWindowSize: MIB } });
  server.on('stream', (stream, headers) => void serve(operations, stream as ServerHttp2Stream, headers));
  server.once('session', (session) => {
    session.setLocalWindowSize(4 * MIB);
    const silence = setTimeout(() => session.destroy(), SILENCE_MS);
    session.on('ping', () => silence.refresh()).on('error', ignore);
    session.on('close', () => process.exit());
  });
  server.listen(SOCKET);
}

const [setup] = process.argv.slice(2);
if (setup) listen(JSON.parse(setup));
else process.stdin.pipe(connect(SOCKET).on('close', () => process.exit())).pipe(process.stdout);
