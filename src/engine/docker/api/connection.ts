import { existsSync, readFileSync } from 'node:fs';
import { Agent, type ClientRequest } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { connect as connectSecurely } from 'node:tls';
import { inspect } from 'node:util';
import { execa } from 'execa';
import type { Endpoint } from '../../types.js';

const KEEP_ALIVE_MS = 10_000;

function connectTls(host: string, port: number, tls: NonNullable<Endpoint['tls']>): Duplex {
  const [ca, cert, key] = ['ca.pem', 'cert.pem', 'key.pem']
    .map((name) => join(tls.folder, name))
    .map((file) => (existsSync(file) ? readFileSync(file) : undefined));
  const socket = connectSecurely({ host, port, ca, cert, key, rejectUnauthorized: tls.verify });
  return socket.setKeepAlive(true, KEEP_ALIVE_MS).setNoDelay();
}

/** Goes through the user's own ssh, as the Docker CLI does, so that their config, keys and known hosts apply. */
function connectSsh(url: URL, host: string): Duplex {
  const args = [
    ...['-T', '-o', 'ConnectTimeout=30', '-o', 'ServerAliveInterval=10'],
    ...(url.username ? ['-l', decodeURIComponent(url.username)] : []),
    ...(url.port ? ['-p', url.port] : []),
    ...['--', host, 'docker', ...(url.pathname.length > 1 ? ['--host', `unix://${url.pathname}`] : [])],
    ...['system', 'dial-stdio'],
  ];
  // Detached, or a Ctrl-C would cut the very connections that we need to stop the container.
  const ssh = execa('ssh', args, { buffer: { stdout: false }, reject: false, cleanup: false, detached: true });
  const link = new Duplex({
    read: () => ssh.stdout.resume(),
    write: (chunk, _encoding, done) => ssh.stdin.write(chunk, () => done()),
    final: (done) => ssh.stdin.end(() => done()),
    destroy: (error, done) => {
      ssh.kill();
      done(error);
    },
  });
  ssh.stdout.on('data', (chunk) => link.push(chunk) || ssh.stdout.pause());
  void ssh.then(({ failed, stderr, shortMessage }) =>
    failed ? link.destroy(new Error(stderr || shortMessage)) : link.push(null),
  );
  // An HTTP agent calls these on the sockets that it keeps.
  const same = (): Duplex => link;
  return Object.assign(link, { setKeepAlive: same, setNoDelay: same, setTimeout: same, ref: same, unref: same });
}

async function open({ url: address, tls }: Endpoint): Promise<Duplex> {
  if (address.startsWith('unix://')) return connect(address.slice('unix://'.length));
  const url = new URL(address);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (url.protocol === 'ssh:') return connectSsh(url, host);
  if (tls) return connectTls(host, Number(url.port || 2376), tls);
  const port = Number(url.port || 2375);
  return connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
}

/** Carries HTTP to an engine over a socket, TCP, TLS or ssh. */
export class EngineAgent extends Agent {
  readonly #endpoint: Endpoint;
  readonly #links = new Set<Duplex>();

  constructor(endpoint: Endpoint) {
    super({ keepAlive: true });
    this.#endpoint = endpoint;
  }

  override createConnection(_options: unknown, done?: (error: Error | null, link: Duplex) => void): undefined {
    open(this.#endpoint).then(
      (link) => {
        this.#links.add(link.once('close', () => this.#links.delete(link)));
        done?.(null, link);
      },
      (error) => done?.(error, undefined as never),
    );
    return undefined;
  }

  /** dockerode would follow a redirect without this agent, and so to another host than the engine. */
  addRequest(request: ClientRequest, ...options: unknown[]): void {
    request.prependListener('response', ({ headers }) => delete headers.location);
    // @ts-expect-error: Node's types leave this method out.
    super.addRequest(request, ...options);
  }

  /** dockerode formats each request for its log, even if that is off, and would go through all our connections. */
  [inspect.custom](): string {
    return 'EngineAgent';
  }

  /** Also ends the attached streams, which an agent forgets once they are upgraded. */
  override destroy(): void {
    for (const link of this.#links) link.destroy();
  }
}
