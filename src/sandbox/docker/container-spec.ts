import { packageFile } from '../../core/files.js';
import type { Labels } from '../../engine/images.js';
import type { ContainerSpec, EngineInfo, Mount } from '../../engine/types.js';
import type { Isolation } from '../../record/isolation.js';
import type { User } from '../../tree/write.js';
import { HOME, type SandboxSpec, WORKSPACE } from '../types.js';

/** Stands in for root. Unlike 1000, it is unlikely to be somebody's account on the host. */
const STAND_IN: User = { uid: 10001, gid: 10001 };

/** A rootless engine maps only some 65,000 ids, and the user's own may lie beyond them. */
export function sandboxUser(host: Partial<User>, { rootless }: Pick<EngineInfo, 'rootless'>): User {
  return host.uid && !rootless ? { uid: host.uid, gid: host.gid ?? host.uid } : STAND_IN;
}

/** What programs expect of a machine: a named user, a git identity and a `localhost`. */
export function identityFiles({ uid, gid }: User, spec: SandboxSpec): Record<string, string> {
  const lines = (...all: string[]): string => `${all.join('\n')}\n`;
  return {
    '/etc/passwd': lines(
      'root:x:0:0:root:/root:/bin/sh',
      `dogfood:x:${uid}:${gid}:dogfood:${HOME}:/bin/sh`,
      'nobody:x:65534:65534:nobody:/nonexistent:/bin/false',
    ),
    '/etc/group': lines('root:x:0:', `dogfood:x:${gid}:`, 'nogroup:x:65534:'),
    '/etc/gitconfig': lines('[user]', 'name = dogfood', 'email = dogfood@localhost', '[safe]', 'directory = *'),
    ...(spec.network?.kind !== 'named' && { '/etc/hosts': lines('127.0.0.1 localhost dogfood', '::1 localhost') }),
  };
}

export interface Placement {
  user: User;
  labels: Labels;
  mounts: Mount[];
  nameVolume(): string;
}

/** The whole confinement of a container, from what it is for and where its files are. */
export function harden(spec: SandboxSpec, { user, labels, mounts, nameVolume }: Placement): ContainerSpec {
  const has = (target: string): boolean => mounts.some((mount) => mount.target === target);
  const scratch = ['/tmp', HOME].filter((target) => !has(target));
  const all: Mount[] = [...mounts, ...scratch.map((target): Mount => ({ type: 'tmpfs', target, writable: true }))];
  // Left to the engine, each VOLUME of the image would become one more writable folder.
  for (const target of spec.image.volumes.map((path) => path.replace(/(.)\/+$/, '$1'))) {
    if (all.some((mount) => mount.target === target)) continue;
    all.push({ type: 'volume', source: nameVolume(), target, writable: false, seeded: true });
  }
  return {
    image: spec.image.id,
    argv: spec.argv,
    env: { HOME, USER: 'dogfood', ...spec.env },
    workdir: has(WORKSPACE) ? WORKSPACE : '/',
    user,
    labels,
    mounts: all,
    readOnlyRoot: true,
    network: spec.network ?? { kind: 'none' },
    stdin: spec.stdin ?? 'closed',
    pids: spec.limits.pids,
    memory: spec.limits.memory,
    cpus: spec.limits.cpus,
    nesting: spec.nested ? { seccompFile: packageFile('docker/seccomp-nested.json') } : undefined,
  };
}

/** The settings that we asked for and the engine does not report. */
export function unapplied(asked: ContainerSpec, got: Isolation): string[] {
  const writable = new Set(asked.mounts.filter((mount) => mount.writable).map((mount) => mount.target));
  const applied: Record<string, boolean> = {
    'a user other than root': got.user === `${asked.user.uid}:${asked.user.gid}`,
    'no capabilities': !got.privileged && got.cap_add.length === 0 && got.cap_drop.length > 0,
    'no-new-privileges': got.no_new_privileges,
    'a seccomp filter': got.seccomp !== 'unconfined',
    'a masked /proc': got.proc_masked || asked.nesting !== undefined,
    'a read-only root': got.read_only_root,
    'an init process': got.init,
    'the pids limit': got.pids === asked.pids,
    'the memory limit': got.memory === asked.memory,
    'the cpu limit': asked.cpus === undefined || got.cpus !== null,
    'no network': asked.network.kind !== 'none' || got.network === 'none',
    'private namespaces': got.host_namespaces.length === 0,
    'read-only mounts': got.mounts.every((mount) => !mount.writable || writable.has(mount.target)),
  };
  return Object.keys(applied).filter((setting) => !applied[setting]);
}
