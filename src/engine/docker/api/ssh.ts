import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';

/** sshd allows ten sessions for each login by default. It frees one a moment later than we do. */
const LINKS_PER_LOGIN = 8;
/** How long a login outlasts its last connection. It ends by itself, also if we are killed. */
const PERSIST_SECONDS = 5;
const POLL_MS = 20;

function options(...settings: string[]): string[] {
  return settings.flatMap((setting) => ['-o', setting]);
}

/** The options to add if the user's config shares logins itself. Such a login may be the only way in that asks for nothing. */
async function ownSharing(target: string[]): Promise<string[] | undefined> {
  const { failed, stdout } = await execa('ssh', ['-G', ...target], { reject: false, stdin: 'ignore' });
  if (!failed && !/^controlpath /m.test(stdout)) return undefined;
  // Otherwise our first connection holds the login, and takes the others with it when it ends.
  return /^controlpersist no$/m.test(stdout) ? options(`ControlPersist=${PERSIST_SECONDS}`) : [];
}

function run(args: string[]): Duplex {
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
  // An HTTP agent calls these on the sockets that it keeps.
  const same = (): Duplex => link;
  const socket = Object.assign(link, {
    setKeepAlive: same,
    setNoDelay: same,
    setTimeout: same,
    ref: same,
    unref: same,
    bytesRead: 0,
  });
  ssh.stdout.on('data', (chunk: Buffer) => {
    socket.bytesRead += chunk.length;
    if (!link.push(chunk)) ssh.stdout.pause();
  });
  void ssh.then(({ failed, stderr, shortMessage }) =>
    failed ? link.destroy(new Error(stderr || shortMessage)) : link.push(null),
  );
  return socket;
}

interface SharedLogin {
  socket: string;
  /** Its connections, with those that wait for it. */
  count: number;
  /** Settles when its first connection has logged in, or has failed to. */
  ready?: Promise<void>;
}

/** Goes through the user's own ssh, as the Docker CLI does, so that their config, keys and known hosts apply. */
export class Ssh {
  readonly #target: string[];
  readonly #command: string[];
  readonly #logins: SharedLogin[] = [];
  #ownSharing: Promise<string[] | undefined> | undefined;
  #folder: string | undefined;

  constructor(url: URL, host: string) {
    this.#target = [
      ...['-T', ...options('ConnectTimeout=30', 'ServerAliveInterval=10')],
      // A forwarded port from the user's config would be taken at our second login, and ssh refuses two commands.
      ...options('ClearAllForwardings=yes', 'RemoteCommand=none'),
      ...(url.username ? ['-l', decodeURIComponent(url.username)] : []),
      ...(url.port ? ['-p', url.port] : []),
      ...['--', host],
    ];
    const socket = url.pathname.length > 1 ? ['--host', `unix://${url.pathname}`] : [];
    this.#command = ['docker', ...socket, 'system', 'dial-stdio'];
  }

  async connect(): Promise<Duplex> {
    this.#ownSharing ??= ownSharing(this.#target);
    const own = await this.#ownSharing;
    if (own) return run([...own, ...this.#target, ...this.#command]);

    const login = this.#logins.find(({ count }) => count < LINKS_PER_LOGIN) ?? this.#addLogin();
    login.count++;
    if (login.ready) await login.ready;
    if (!this.#logins.includes(login)) throw new Error('the connection was cut');
    const sharing = ['ControlMaster=auto', `ControlPath=${login.socket}`, `ControlPersist=${PERSIST_SECONDS}`];
    const link = run([...options(...sharing), ...this.#target, ...this.#command]);
    login.ready ??= (async (): Promise<void> => {
      while (!link.destroyed && !existsSync(login.socket)) await sleep(POLL_MS, undefined, { ref: false });
    })();
    return link.once('close', () => login.count--);
  }

  /** Later connections log in afresh. */
  close(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
    this.#folder = undefined;
    this.#logins.length = 0;
  }

  #addLogin(): SharedLogin {
    // Not in TMPDIR, which may be too long for a socket's path.
    this.#folder ??= mkdtempSync('/tmp/dogfood-ssh-');
    const login = { socket: join(this.#folder, `${this.#logins.length}`), count: 0 };
    this.#logins.push(login);
    return login;
  }
}
