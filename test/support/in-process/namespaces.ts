import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ignore } from '../../../src/core/async/scope.js';

const PATH = '/opt/bin:/usr/sbin:/usr/bin';
const KILLED = 137;
const UNSHARE = ['--map-root-user', '--mount', '--net', '--ipc', '--pid', '--fork', '--kill-child'];
/** The first process. When its input closes it ends, and the kernel kills all the others. */
const INIT = 'mount --all --fstab "$0" && ip link set lo up && echo ready && read -r line';
const NO_PRIVILEGES = ['setpriv', '--no-new-privs', '--bounding-set=-all', '--inh-caps=-all'];

/** All that a command sees of the host, beyond the mounts that were asked for. */
const FROM_HOST = [
  { source: '/usr', target: '/usr' },
  { source: '/etc/alternatives', target: '/etc/alternatives' },
  { source: process.execPath, target: '/opt/bin/node', isFile: true },
];

/** Makes the mount points, and returns the lines of an fstab. */
function layOut(root, mounts) {
  const line = (source, target, type, options) =>
    [source, join(root, target), type, options].map((field) => field.replaceAll(' ', '\\040')).join(' ');
  const bind = ({ source, target, isFile }, options) => {
    mkdirSync(join(root, isFile ? dirname(target) : target), { recursive: true });
    if (isFile) writeFileSync(join(root, target), '');
    return line(source, target, 'none', options);
  };
  const devices = ['null', 'zero', 'urandom'].map((name) => `/dev/${name}`);
  for (const name of ['bin', 'sbin', 'lib', 'lib64']) symlinkSync(`usr/${name}`, join(root, name));
  mkdirSync(join(root, 'proc'));
  return [
    ...[{ source: root, target: '/' }, ...FROM_HOST, ...mounts].map((mount) =>
      bind(mount, `rbind,nosuid,nodev,${mount.writable ? 'rw' : 'ro'}`),
    ),
    ...devices.map((path) => bind({ source: path, target: path, isFile: true }, 'bind')),
    line('proc', '/proc', 'proc', 'ro'),
  ];
}

/**
 * Opens unprivileged namespaces with no network, whose read-only root is the folder `root`.
 * Each mount is `{ source, target, writable }`. Needs util-linux and iproute2.
 */
export async function openNamespaces(root, mounts) {
  const fstab = join(root, '.fstab');
  writeFileSync(fstab, `${layOut(root, mounts).join('\n')}\n`);
  const init = spawn('unshare', [...UNSHARE, 'sh', '-c', INIT, fstab], { env: { PATH } });
  const [ended, said] = [once(init, 'exit'), text(init.stderr)];
  const isReady = await Promise.race([once(init.stdout, 'data').then(() => true), ended.then(() => false)]);
  if (!isReady) throw new Error(`the in-process back end needs user namespaces: ${await said}`);

  const enter = [`--target=${init.pid}`, '--user', '--preserve-credentials', '--mount', '--net', '--ipc'];
  const stop = async () => {
    init.stdin.destroy();
    await ended;
  };

  function exec({ argv, env = {}, workdir = '/', stdin = 'closed' }) {
    if (init.stdin.destroyed) throw new Error('the sandbox has ended');
    if (stdin === 'terminal') throw new Error('the in-process back end has no terminals');
    const variables = Object.entries({ PATH, ...env }).map(([name, value]) => `${name}=${value}`);
    const confine = ['unshare', `--root=${root}`, `--wd=${workdir}`, ...NO_PRIVILEGES, 'env', '-i', ...variables];
    const pids = `--pid=/proc/${init.pid}/ns/pid_for_children`;
    const child = spawn('nsenter', [...enter, pids, ...confine, ...argv], { env: { PATH } });
    child.stdin.on('error', ignore);
    if (stdin === 'closed') child.stdin.end();
    const exited = once(child, 'exit').then(([code, signal]) => ({
      code: init.stdin.destroyed ? KILLED : (code ?? 128 + constants.signals[signal]),
      outOfMemory: false,
    }));
    // Node throws away the output of a child that exits before anybody reads it.
    const [stdout, stderr] = [child.stdout, child.stderr].map((output) => output.pipe(new PassThrough()));
    return { stdin: child.stdin, stdout, stderr, exited, kill: stop, resize: ignore, countPids: async () => undefined };
  }

  return { exec, stop };
}
