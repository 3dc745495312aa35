import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../../src/core/disk/files.js';
import { serveLink } from '../../../src/sandbox/relay/link.js';
import { HOME, STAND_IN, TEMPORARY_FOLDERS, TUNNEL_ADDRESS, WORKSPACE } from '../../../src/sandbox/types.js';
import { diskUse } from '../../../src/tree/measure.js';
import { writeFiles } from '../temp.js';
import { openNamespaces } from './namespaces.js';

/** The "image" is these files, and the host's programs. */
export const IMAGE_FILES = { 'etc/passwd': 'root:x:0:0:root:/root:/bin/sh\n', 'etc/skel/.profile': '' };
const RELAY = '/opt/relay.mjs';

/** It claims what `createSandbox` demands, though it has no limits, no seccomp filter and no user of its own. */
function claimedIsolation({ limits }, mounts) {
  return {
    user: `${STAND_IN.uid}:${STAND_IN.gid}`,
    privileged: false,
    cap_drop: ['ALL'],
    cap_add: [],
    no_new_privileges: true,
    seccomp: 'default',
    proc_masked: true,
    read_only_root: true,
    init: true,
    pids: limits.pids,
    memory: limits.memory,
    cpus: limits.cpus ?? null,
    network: 'none',
    host_namespaces: [],
    mounts: mounts.map(({ target, writable }) => ({ target, type: 'bind', writable })),
  };
}

function mountsOf({ sharedFolders = [], temporary = [], cached }, emptyFolder) {
  const empty = (target, writable) => ({ source: emptyFolder(), target, writable });
  const unshared = [...TEMPORARY_FOLDERS, ...temporary].filter(
    (path) => !sharedFolders.some(({ target }) => target === path),
  );
  return [
    ...unshared.map((target) => empty(target, true)),
    ...sharedFolders.flatMap(({ host, target, writable, hide = [] }) => [
      { source: host, target, writable },
      ...hide.map((path) => empty(`${target}/${path}`, false)),
    ]),
    ...(cached ? [{ source: cached.id, target: cached.target, writable: false }] : []),
  ];
}

/** A hardened sandbox that keeps all its own files in `folder`. `tunnel` gets its connections to the gateway. */
export async function openSandbox(spec, folder, tunnel) {
  const { argv, stdin, sharedFolders = [] } = spec;
  const emptyFolder = () => mkdirSync(join(folder, randomUUID()), { recursive: true });
  const relay = tunnel && { [RELAY]: readFileSync(packageFile('docker/container/relay.mjs')) };
  const root = writeFiles(emptyFolder(), { ...IMAGE_FILES, ...spec.files, ...relay });
  const mounts = mountsOf(spec, emptyFolder);
  const { exec, stop } = await openNamespaces(root, mounts);
  if (tunnel) {
    const argv = ['node', RELAY, new URL(TUNNEL_ADDRESS).port];
    await serveLink(exec({ argv, stdin: 'open' }), tunnel.accept).ready;
  }
  const env = { HOME, USER: 'dogfood', ...spec.env };
  const workdir = spec.workdir ?? (sharedFolders.some(({ target }) => target === WORKSPACE) ? WORKSPACE : '/');
  return {
    id: folder,
    isolation: claimedIsolation(spec, mounts),
    transport: 'bind',
    send: async () => {},
    fetch: async () => new Map(),
    async measure(enough) {
      const writable = sharedFolders.filter((shared) => shared.writable);
      const sizes = await Promise.all(writable.map(({ host, hide }) => diskUse(host, enough, hide)));
      return sizes.reduce((sum, size) => sum + size, 0);
    },
    async start() {
      const main = exec({ argv, env, workdir, stdin });
      return { ...main, exited: main.exited.finally(stop) };
    },
    exec: async (command) => exec({ ...command, env: { ...env, ...command.env } }),
    discard: stop,
  };
}
