import type { Reason } from '../core/reasons.js';
import type { Limits } from '../record/run/plan.js';
import { probe } from './probe.js';
import type { SandboxSpec, Session } from './types.js';

const NOTHING_TO_TRY = 127;

/** On one stream, so that the tool's complaint is always the first line. */
const SCRIPT = `exec 2>&1
if command -v bwrap >/dev/null; then bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true
elif command -v unshare >/dev/null; then unshare --user --map-root-user --mount --pid --fork --mount-proc true
else exit ${NOTHING_TO_TRY}; fi && exit 0
cd /proc/sys && grep -sH . user/max_user_namespaces kernel/unprivileged_userns_clone \\
  kernel/apparmor_restrict_unprivileged_userns /proc/self/attr/current
exit 1`;

const BLOCKERS: [sign: RegExp, blocker: string, fix: string][] = [
  [/max_user_namespaces:0$/m, 'the kernel allows no user namespaces', 'sysctl user.max_user_namespaces=15000'],
  [/userns_clone:0$/m, 'the kernel keeps user namespaces for root', 'sysctl kernel.unprivileged_userns_clone=1'],
  [
    /restrict_unprivileged_userns:1$/m,
    'AppArmor restricts user namespaces',
    'sysctl kernel.apparmor_restrict_unprivileged_userns=0',
  ],
  [
    /current:.*\(enforce\)/,
    "the engine's AppArmor profile forbids mounts",
    'let that profile allow mount and pivot_root',
  ],
  [/current:.*container_t/, 'SELinux forbids mounts in a container', 'let container_t mount proc and devpts'],
];

/** Names what stopped a nested sandbox, from the output of the probe. */
export function nestingBlocker(output: string): Reason & { hint: string } {
  const said = output.split('\n')[0] ?? '';
  const [, blocker = 'the kernel or the engine refused', fix = 'allow user namespaces'] =
    BLOCKERS.find(([sign]) => sign.test(output)) ?? [];
  return {
    code: 'nesting_blocked',
    message: `a sandbox cannot be nested here: ${blocker} (${said})`,
    hint: `Run without nested, or on the engine's host: ${fix}.`,
  };
}

export type Nesting = { works: true } | { works: false | undefined; note: Reason & { hint: string } };

/** Tries a nested sandbox in an image. `works` is undefined if the image has nothing to try it with. */
export async function probeNesting(
  session: Session,
  image: SandboxSpec['image'],
  limits: Limits,
  signal?: AbortSignal,
): Promise<Nesting> {
  const { exitCode, output } = await probe(session, SCRIPT, { image, limits, nested: true }, signal);
  if (exitCode === 0) return { works: true };
  if (exitCode !== NOTHING_TO_TRY) return { works: false, note: nestingBlocker(output) };
  const message = 'nesting was not tried beforehand, as the image has no sh, or neither bwrap nor unshare';
  return { works: undefined, note: { code: 'nesting_untried', message, hint: 'Install bubblewrap in the image.' } };
}
