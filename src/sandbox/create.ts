import { brokenError } from '../core/errors.js';
import type { Note } from '../record/common.js';
import type { Isolation } from '../record/isolation.js';
import type { User } from '../tree/write.js';
import {
  HOME,
  ROOT_CAPABILITIES,
  type RootSandbox,
  type RootSpec,
  type Sandbox,
  type SandboxSpec,
  type Session,
  TEMPORARY_FOLDERS,
  volumesOf,
} from './types.js';

/** What programs expect of a machine: a named user, a git identity and a `localhost`. */
function identityFiles({ uid, gid }: User, { egress, role }: SandboxSpec): Record<string, string> {
  // A root sandbox shares the relay's file, and could write to one that lay on the host.
  const needsHosts = egress?.kind !== 'network' && role !== 'relay';
  const lines = (...all: string[]): string => `${all.join('\n')}\n`;
  return {
    '/etc/passwd': lines(
      'root:x:0:0:root:/root:/bin/sh',
      `dogfood:x:${uid}:${gid}:dogfood:${HOME}:/bin/sh`,
      'nobody:x:65534:65534:nobody:/nonexistent:/bin/false',
    ),
    '/etc/group': lines('root:x:0:', `dogfood:x:${gid}:`, 'nogroup:x:65534:'),
    '/etc/gitconfig': lines('[user]', 'name = dogfood', 'email = dogfood@localhost', '[safe]', 'directory = *'),
    ...(needsHosts && { '/etc/hosts': lines('127.0.0.1 localhost dogfood', '::1 localhost') }),
  };
}

const PIDS = 'the pids limit';

/** Whether each part of the isolation is in force, by its name. */
type Checks = Record<string, boolean>;

function exceedsPids({ pids }: Isolation, limits: SandboxSpec['limits']): boolean {
  return pids === null || pids > limits.pids;
}

/** What a sandbox lacks because the user allowed it. */
export function isolationWarnings(got: Isolation, limits: SandboxSpec['limits']): Note[] {
  if (!exceedsPids(got, limits)) return [];
  const found = got.pids === null ? 'no pids limit was found' : `the pids limit was ${got.pids}`;
  const hint = "allow_more_pids under [kubernetes] accepts that. The kubelet's podPidsLimit sets the limit.";
  return [{ code: 'more_pids', message: `${found}, where ${limits.pids} was asked for`, hint }];
}

/** What holds for root too. */
function commonChecks(
  { allowsMorePids = false }: Session,
  spec: Pick<SandboxSpec, 'limits' | 'egress' | 'nested'>,
  writable: string[],
  got: Isolation,
): Checks {
  const { limits, egress = { kind: 'none' }, nested = false } = spec;
  return {
    'no-new-privileges': got.no_new_privileges,
    'a seccomp filter': got.seccomp !== 'unconfined',
    'a masked /proc': got.proc_masked || nested,
    'an init process': got.init,
    [PIDS]: allowsMorePids || !exceedsPids(got, limits),
    'the memory limit': got.memory === limits.memory,
    'the cpu limit': limits.cpus === undefined || got.cpus !== null,
    'no network': egress.kind !== 'none' || got.network === 'none',
    'private namespaces': got.host_namespaces.length === 0,
    'read-only mounts': got.mounts.every((mount) => !mount.writable || writable.includes(mount.target)),
  };
}

function hasOnly(capabilities: readonly string[], { privileged, cap_add, cap_drop }: Isolation): boolean {
  return (
    !privileged && cap_drop.length > 0 && cap_add.every((name) => capabilities.includes(name.replace(/^CAP_/, '')))
  );
}

function refuseUnenforced(sandbox: Pick<Sandbox, 'discard' | 'isolation'>, checks: Checks): void {
  const missing = Object.keys(checks).filter((setting) => !checks[setting]);
  if (missing.length === 0) return;
  void sandbox.discard();
  const message = `the engine did not apply ${missing.join(', ')}, and dogfood does not run with less`;
  const { backend, pids } = sandbox.isolation;
  const hint =
    backend === 'kubernetes' && !checks[PIDS]
      ? `A pod has its node's podPidsLimit, here ${pids ?? 'none'}. Lower that, raise pids under [sandbox], or set allow_more_pids under [kubernetes].`
      : 'Run `dogfood doctor` to see what this engine lacks.';
  throw brokenError('isolation_not_applied', message, hint);
}

/** Asks a back end for a sandbox, and refuses one that is less isolated than was asked. */
export async function createSandbox(session: Session, spec: SandboxSpec): Promise<Sandbox> {
  const { user } = session;
  const { sharedFolders = [], temporary = [] } = spec;
  const sandbox = await session.create({ ...spec, files: { ...identityFiles(user, spec), ...spec.files } });
  const got = sandbox.isolation;
  const shared = sharedFolders.filter(({ writable }) => writable).map(({ target }) => target);
  refuseUnenforced(sandbox, {
    'a user other than root': got.user === `${user.uid}:${user.gid}`,
    'no capabilities': hasOnly([], got),
    'a read-only root': got.read_only_root,
    ...commonChecks(session, spec, [...TEMPORARY_FOLDERS, ...temporary, ...shared], got),
  });
  return sandbox;
}

/** The same for a task that has been granted root. */
export async function createRootSandbox(session: Session, spec: RootSpec): Promise<RootSandbox> {
  const sandbox = await session.createRoot(spec);
  refuseUnenforced(sandbox, {
    "the limit on root's capabilities": hasOnly(ROOT_CAPABILITIES, sandbox.isolation),
    ...commonChecks(session, spec, volumesOf(spec.image), sandbox.isolation),
  });
  return sandbox;
}
