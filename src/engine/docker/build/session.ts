import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http2';
import type { Duplex } from 'node:stream';
import { ignore, type Scope } from '../../../core/scope.js';
import type { BuildFile } from '../../images.js';
import type { Client } from '../api/client.js';
import { GrpcCall } from './grpc.js';
import { encode } from './protobuf.js';

// How `docker build` itself hands files to BuildKit: the engine calls back over a connection that we opened.

const HEALTH = '/grpc.health.v1.Health/Check';
const DIFF_COPY = '/moby.filesync.v1.FileSync/DiffCopy';
const SERVING = encode({ 1: 1 });

// From wire.proto and stat.proto of tonistiigi/fsutil.
const PACKET = { type: 1, stat: 2, id: 3, data: 4 } as const;
const TYPE = { stat: 0, request: 1, data: 2, finish: 3 } as const;
const STAT = { path: 1, mode: 2, size: 5, mtime: 6, link: 7 } as const;

/** Go keeps the kind of a file, and its three special bits, elsewhere than POSIX does. */
function goMode({ type, mode }: BuildFile): number {
  const kind = { file: 0, dir: 2 ** 31, link: 2 ** 27 }[type];
  const special = (mode & 0o4000 && 2 ** 23) + (mode & 0o2000 && 2 ** 22) + (mode & 0o1000 && 2 ** 20);
  return kind + special + (mode & 0o777);
}

function statOf(file: BuildFile): Buffer {
  return encode({
    [STAT.path]: Buffer.from(file.path),
    [STAT.mode]: goMode(file),
    [STAT.size]: file.type === 'file' ? file.size : 0,
    [STAT.mtime]: BigInt(Math.max(0, Math.floor(file.mtime))) * 1_000_000_000n,
    [STAT.link]: Buffer.from(file.type === 'link' ? file.target : ''),
  });
}

/** The receiver insists on byte order within each folder. */
function inWalkOrder(files: BuildFile[]): BuildFile[] {
  const keyed = files.map((file) => ({ file, key: Buffer.from(file.path.replaceAll('/', '\0')) }));
  return keyed.sort((a, b) => a.key.compare(b.key)).map(({ file }) => file);
}

/** We list the files, and the engine asks for each by its place in that list. */
async function copyFiles(call: GrpcCall, files: BuildFile[]): Promise<void> {
  async function list(): Promise<void> {
    for (const file of files) await call.send(encode({ [PACKET.stat]: statOf(file) }));
    await call.send(encode({ [PACKET.type]: TYPE.stat }));
  }
  async function answer(): Promise<void> {
    for await (const packet of call.receive()) {
      if (packet.number(PACKET.type) !== TYPE.request) return call.send(encode({ [PACKET.type]: TYPE.finish }));
      const file = files[packet.number(PACKET.id)];
      const header = { [PACKET.type]: TYPE.data, [PACKET.id]: packet.number(PACKET.id) };
      for (const chunk of file?.type === 'file' ? file.read() : []) {
        if (chunk.length > 0) await call.send(encode({ ...header, [PACKET.data]: chunk }));
      }
      await call.send(encode(header));
    }
  }
  await Promise.all([list(), answer()]);
}

/** Serves folders, by name, to the build that names the returned id. */
export async function openSession(
  client: Client,
  folders: Record<string, BuildFile[]>,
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
  const link = await client.call<Duplex>({ method: 'POST', path: '/session', headers, reply: 'attach' });
  scope.defer(() => link.destroy());
  const server = createServer().on('stream', (stream, { ':path': method, 'dir-name': folder, followpaths }) => {
    const call = new GrpcCall(stream.on('error', ignore));
    // An older BuildKit first fetches the ignore file alone, which must not cost a transfer of everything.
    const isWanted = ({ path }: BuildFile): boolean => followpaths !== '.dockerignore' || path === followpaths;
    const files = folders[String(folder)]?.filter(isWanted) ?? [];
    const work = method === HEALTH ? call.send(SERVING) : method === DIFF_COPY && copyFiles(call, inWalkOrder(files));
    if (work) work.then(() => call.end('ok')).catch((error) => stream.destroyed || fail(error));
    else call.end('unimplemented');
  });
  server.emit('connection', link);
  return id;
}
