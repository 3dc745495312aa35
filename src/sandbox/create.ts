import { brokenError } from '../core/errors.js';
import type { Isolation } from '../record/isolation.js';
import type { User } from '../tree/write.js';
import { HOME, type Sandbox, type SandboxSpec, type Session, TEMPORARY_FOLDERS } from './types.js';

/** What programs expect of a machine: a named user, a git identity and a `localhost`. */
function identityFiles({ uid, gid }: User, { egress }: SandboxSpec): Record<string, string> {
  const lines = (...all: string[]): string => `${all.join('\n')}\n`;
  return {
    '/etc/passwd': lines(
      'root:x:0:0:root:/root:/bin/sh',
      `dogfood:x:${uid}:${gid}:dogfood:${HOME}:/bin/sh`,
      'nobody:x:65534:65534:nobody:/nonexistent:/bin/false',
    ),
    '/etc/group': lines('root:x:0:', `dogfood:x:${gid}:`, 'nogroup:x:65534:'),
    '/etc/gitconfig': lines('[user]', 'name = dogfood', 'email = dogfood@localhost', '[safe]', 'directory = *'),
    ...(egress?.kind !== 'network' && { '/etc/hosts': lines('127.0.0.1 localhost dogfood', '::1 localhost') }),
  };
}

/** The parts of a sandbox's isolation that its back end does not report. */
function unenforced(spec: SandboxSpec, user: User, got: Isolation): string[] {
  const { limits, sharedFolders = [], egress = { kind: 'none' }, nested = false } = spec;
  const writable = [...TEMPORARY_FOLDERS, ...sharedFolders.filter((one) => one.writable).map(({ target }) => target)];
  const enforced: Record<string, boolean> = {
    'a user other than root': got.user === `${user.uid}:${user.gid}`,
    'no capabilities': !got.privileged && got.cap_add.length === 0 && got.cap_drop.length > 0,
    'no-new-privileges': got.no_new_privileges,
    'a seccomp filter': got.seccomp !== 'unconfined',
    'a masked /proc': got.proc_masked || nested,
    'a read-only root': got.read_only_root,
    'an init process': got.init,
    'the pids limit': got.pids === limits.pids,
    'the memory limit': got.memory === limits.memory,
    'the cpu limit': limits.cpus === undefined || got.cpus !== null,
    'no network': egress.kind !== 'none' || got.network === 'none',
    'private namespaces': got.host_namespaces.length === 0,
    'read-only mounts': got.mounts.every((mount) => !mount.writable || writable.includes(mount.target)),
  };
  return Object.keys(enforced).filter((setting) => !enforced[setting]);
}

/** Asks a back end for a sandbox, and refuses one that is less isolated than was asked. */
export async function createSandbox(session: Session, spec: SandboxSpec): Promise<Sandbox> {
  const sandbox = await session.create({ ...spec, files: { ...identityFiles(session.user, spec), ...spec.files } });
  const missing = unenforced(spec, session.user, sandbox.isolation);
  if (missing.length === 0) return sandbox;
  void sandbox.discard();
  const message = `the engine did not apply ${missing.join(', ')}, and dogfood does not run with less`;
  throw brokenError('isolation_not_applied', message, 'Run `dogfood doctor` to see what this engine lacks.');
}
