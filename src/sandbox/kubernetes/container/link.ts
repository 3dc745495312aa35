import { once } from 'node:events';
import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from 'node:http2';
import { Duplex, Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { ignore } from '../../../core/async/scope.js';
import { brokenError } from '../../../core/errors.js';
import { printable } from '../../../core/text/format.js';
import { MIB } from '../../../core/text/units.js';
import type { Exec } from '../api/exec.js';
import { Checked } from '../helper/checked.js';
import type { Operations } from '../helper/operations.js';

const PING_MS = 5000;
/** A cluster takes up to a minute to declare a node lost, and that is the better cause to report. */
const MOST_UNANSWERED = 13;

type Argument<Name extends keyof Operations> = Parameters<Operations[Name]>[0];
type Result<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>;

function badTransfer(why: string): Error {
  return brokenError('bad_transfer', `a transfer to or from the pod failed: ${why}`, 'Run again.');
}

/** Calls a pod's helper. HTTP/2 gives each call its own flow control, so a slow reader holds up only its own sender. */
export class HelperLink {
  readonly #session: ClientHttp2Session;

  constructor({ stdin, stdout }: Exec, onLost: (why: string) => void) {
    const createConnection = (): Duplex => Duplex.from({ readable: stdout, writable: stdin });
    const session = connect('http://helper', { createConnection, settings: { initialWindowSize: MIB } });
    // We count unanswered pings, not seconds, so that a launcher that was suspended does not blame the pod.
    let unanswered = 0;
    const answered = (error: Error | null): void => {
      // Node cancels a ping when ten are outstanding.
      if (!error) unanswered = 0;
    };
    const pings = setInterval(() => {
      if (++unanswered > MOST_UNANSWERED) onLost('it has stopped answering');
      else if (!session.destroyed) session.ping(answered);
    }, PING_MS).unref();
    session.on('connect', () => session.setLocalWindowSize(4 * MIB)).on('error', ignore);
    session.on('close', () => clearInterval(pings));
    this.#session = session;
  }

  async call<Name extends keyof Operations>(
    name: Name,
    argument?: Argument<Name>,
    input?: Iterable<Buffer>,
  ): Promise<Result<Name>> {
    const [result] = (await this.read(name, argument, json, input)) as [Result<Name>];
    return result;
  }

  /** Resolves only if each end has the digest of what the other sent. */
  async read<Name extends keyof Operations, T>(
    name: Name,
    argument: Argument<Name> | undefined,
    consume: (reply: AsyncIterable<Buffer>) => Promise<T>,
    input: Iterable<Buffer> = [],
  ): Promise<T> {
    const stream = this.#session.request({ ':method': 'POST', call: JSON.stringify([name, argument]) });
    let trailers: IncomingHttpHeaders = {};
    stream.on('error', ignore).on('trailers', (got) => {
      trailers = got;
    });
    const [sent, reply] = [new Checked(input), new Checked(stream)];
    const source = Readable.from(sent, { objectMode: false }).on('error', (error) => stream.destroy(error));
    source.pipe(stream).on('close', () => source.destroy());
    try {
      const [{ error, received }] = await once(stream, 'response');
      if (error !== undefined) throw badTransfer(printable(decodeURIComponent(error)));
      const result = await consume(reply);
      if (received !== (await sent.digest()) || (await reply.digest()) !== trailers.sent) {
        throw badTransfer('the digests at its two ends differ');
      }
      return result;
    } finally {
      stream.destroy();
    }
  }
}
