import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http2';
import { ignore, type Scope } from '../../../core/async/scope.js';
import { MIB } from '../../../core/text/units.js';
import type { BuildCredentials, BuildFile } from '../../images.js';
import { DOCKER_HUB } from '../../reference.js';
import type { Client } from '../api/client.js';
import { findLogin } from '../registry/logins.js';
import { GrpcCall, type GrpcStatus } from './grpc.js';
import { decode, encode, type Messages } from './protobuf.js';
import { agentReplies } from './ssh-agent.js';

// How `docker build` itself hands files to BuildKit: the engine calls back over a connection that we opened.

const HEALTH = '/grpc.health.v1.Health/Check';
const DIFF_COPY = '/moby.filesync.v1.FileSync/DiffCopy';
const CREDENTIALS = '/moby.filesync.v1.Auth/Credentials';
const GET_SECRET = '/moby.buildkit.secrets.v1.Secrets/GetSecret';
const CHECK_AGENT = '/moby.sshforward.v1.SSH/CheckAgent';
const FORWARD_AGENT = '/moby.sshforward.v1.SSH/ForwardAgent';
const SERVING = encode('Health', { status: 1 });
const PACKET_TYPE = { stat: 0, request: 1, data: 2, finish: 3 };

/** By method. One that returns no status has succeeded. */
type Services = Record<string, () => Promise<GrpcStatus> | Promise<void>>;

/** Go keeps the kind of a file, and its three special bits, elsewhere than POSIX does. */
function goMode({ type, mode }: BuildFile): number {
  const kind = { file: 0, dir: 2 ** 31, link: 2 ** 27 }[type];
  const special = (mode & 0o4000 && 2 ** 23) + (mode & 0o2000 && 2 ** 22) + (mode & 0o1000 && 2 ** 20);
  return kind + special + (mode & 0o777);
}

function statOf(file: BuildFile): object {
  return {
    path: file.path,
    mode: goMode(file),
    size: file.type === 'file' ? file.size : 0,
    mtime: Math.max(0, Math.floor(file.mtime)) * 1e9,
    link: file.type === 'link' ? file.target : '',
  };
}

/** The receiver insists on byte order within each folder. */
function inWalkOrder(files: BuildFile[]): BuildFile[] {
  const keyed = files.map((file) => ({ file, key: Buffer.from(file.path.replaceAll('/', '\0')) }));
  return keyed.sort((a, b) => a.key.compare(b.key)).map(({ file }) => file);
}

/** We list the files, and the engine asks for each by its place in that list. */
async function copyFiles(call: GrpcCall, files: BuildFile[]): Promise<void> {
  const send = (packet: Partial<Messages['Packet']>): Promise<void> => call.send(encode('Packet', packet));
  async function list(): Promise<void> {
    for (const file of files) await send({ type: PACKET_TYPE.stat, stat: statOf(file) });
    await send({ type: PACKET_TYPE.stat });
  }
  async function answer(): Promise<void> {
    for await (const bytes of call.receive()) {
      const { type, id } = decode('Packet', bytes);
      if (type !== PACKET_TYPE.request) return send({ type: PACKET_TYPE.finish });
      const file = files[id];
      for (const data of file?.type === 'file' ? file.read() : []) {
        // The engine refuses a message of over 4 MiB.
        for (let at = 0; at < data.length; at += MIB)
          await send({ type: PACKET_TYPE.data, id, data: data.subarray(at, at + MIB) });
      }
      await send({ type: PACKET_TYPE.data, id });
    }
  }
  await Promise.all([list(), answer()]);
}

/** BuildKit goes to a registry for what the engine lacks of a base, such as the part for another platform. */
async function sendLogin(call: GrpcCall): Promise<void> {
  for await (const request of call.receive()) {
    const { host } = decode('CredentialsRequest', request);
    const { login } = await findLogin(host === 'registry-1.docker.io' ? DOCKER_HUB : host);
    const { username = '', password = '', identitytoken } = login;
    await call.send(encode('Credentials', identitytoken ? { secret: identitytoken } : { username, secret: password }));
  }
}

/** Answers a call that asks for a secret or an agent by its id. */
async function sendById(call: GrpcCall, find: (id: string) => Buffer | undefined): Promise<GrpcStatus> {
  const { value: request } = await call.receive().next();
  const data = request && find(decode('MountRequest', request).id);
  if (data) await call.send(encode('Bytes', { data }));
  return data ? 'ok' : 'notFound';
}

async function forwardAgent(call: GrpcCall, socket: string): Promise<void> {
  async function* requests(): AsyncGenerator<Buffer> {
    for await (const message of call.receive()) yield decode('Bytes', message).data;
  }
  for await (const data of agentReplies(socket, requests())) await call.send(encode('Bytes', { data }));
}

function credentialServices(call: GrpcCall, { secrets, sshAgent }: BuildCredentials): Services {
  return {
    [GET_SECRET]: () => sendById(call, (id) => secrets.get(id)),
    ...(sshAgent && {
      [CHECK_AGENT]: () => sendById(call, (id) => (['', 'default'].includes(id) ? Buffer.alloc(0) : undefined)),
      [FORWARD_AGENT]: () => forwardAgent(call, sshAgent),
    }),
  };
}

/** Serves folders, by name, the credentials and the user's logins to the build that names the returned id. */
export async function openSession(
  client: Client,
  folders: Record<string, BuildFile[]>,
  credentials: BuildCredentials | undefined,
  scope: Scope,
  fail: (error: unknown) => void,
): Promise<string> {
  const id = randomBytes(16).toString('hex');
  const headers = {
    Upgrade: 'h2c',
    'X-Docker-Expose-Session-Uuid': id,
    // Under a key that it has seen, the engine would keep any file whose size and mtime are the same.
    'X-Docker-Expose-Session-Sharedkey': id,
    'X-Docker-Expose-Session-Grpc-Method': DIFF_COPY,
  };
  const link = await client.hijack('/session', {}, headers);
  scope.defer(() => link.destroy());
  const server = createServer().on('stream', (stream, { ':path': method, 'dir-name': folder, followpaths }) => {
    const call = new GrpcCall(stream.on('error', ignore));
    // An older BuildKit first fetches the ignore file alone, which must not cost a transfer of everything.
    const isWanted = ({ path }: BuildFile): boolean => followpaths !== '.dockerignore' || path === followpaths;
    const files = folders[String(folder)]?.filter(isWanted) ?? [];
    const services: Services = {
      [HEALTH]: () => call.send(SERVING),
      [DIFF_COPY]: () => copyFiles(call, inWalkOrder(files)),
      [CREDENTIALS]: () => sendLogin(call),
      ...(credentials && credentialServices(call, credentials)),
    };
    const work = services[String(method)]?.();
    if (work) work.then((status) => call.end(status ?? 'ok')).catch((error) => stream.destroyed || fail(error));
    else call.end('unimplemented');
  });
  server.emit('connection', link);
  return id;
}
