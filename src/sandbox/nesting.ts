import { errnoOf, messageOf } from '../core/errors.js';
import type { Reason } from '../core/reasons.js';
import type { Limits } from '../record/run/plan.js';
import { installCommand, NESTED_PROFILE } from './apparmor.js';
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

const blockers = (): [sign: RegExp, blocker: string, fix: string][] => [
  [/max_user_namespaces:0$/m, 'the kernel allows no user namespaces', 'sudo sysctl user.max_user_namespaces=15000'],
  [/userns_clone:0$/m, 'the kernel keeps user namespaces for root', 'sudo sysctl kernel.unprivileged_userns_clone=1'],
  // Ubuntu's restriction spares a container that has a profile, unless it is forced on all profiles.
  [
    /restrict_unprivileged_userns:1$[\s\S]*current:.*\(enforce\)/m,
    'AppArmor is set to restrict user namespaces in every profile',
    'sudo sysctl kernel.apparmor_restrict_unprivileged_userns_force=0',
  ],
  [
    /restrict_unprivileged_userns:1$/m,
    'AppArmor restricts user namespaces, and this engine gives its containers no profile',
    'sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0',
  ],
  [
    new RegExp(`current:${NESTED_PROFILE}`),
    `the installed profile ${NESTED_PROFILE} differs from dogfood's`,
    installCommand(),
  ],
  [/current:.*container_t/, 'SELinux forbids mounts in a container', 'let container_t mount proc and devpts'],
];

function blocked(blocker: string, fix: string): Reason & { hint: string } {
  return {
    code: 'nesting_blocked',
    message: `a sandbox cannot be nested here: ${blocker}`,
    hint: `Run without nested, or on the engine's host: ${fix}`,
  };
}

/** Names what stopped a nested sandbox, from the output of the probe. */
export function nestingBlocker(output: string): Reason & { hint: string } {
  const [, blocker = 'the kernel or the engine refused', fix = 'allow user namespaces and mounts in a container'] =
    blockers().find(([sign]) => sign.test(output)) ?? [];
  return blocked(`${blocker} (${output.split('\n')[0]})`, fix);
}

export type Nesting = { works: true } | { works: false | undefined; note: Reason & { hint: string } };

/** Tries a nested sandbox in an image. `works` is undefined if the image has nothing to try it with. */
export async function probeNesting(
  session: Session,
  image: SandboxSpec['image'],
  limits: Limits,
  signal?: AbortSignal,
): Promise<Nesting> {
  const probed = await probe(session, SCRIPT, { image, limits, nested: true }, signal).catch((error) =>
    // No engine lists the loaded profiles. Each refuses the container in words of its own.
    errnoOf(error) === 'engine_refused' && /apparmor/i.test(messageOf(error)) ? undefined : Promise.reject(error),
  );
  if (!probed) {
    return { works: false, note: blocked(`the AppArmor profile ${NESTED_PROFILE} is not installed`, installCommand()) };
  }
  const { exitCode, output } = probed;
  if (exitCode === 0) return { works: true };
  if (exitCode !== NOTHING_TO_TRY) return { works: false, note: nestingBlocker(output) };
  const message = 'nesting was not tried beforehand, as the image has no sh, or neither bwrap nor unshare';
  return { works: undefined, note: { code: 'nesting_untried', message, hint: 'Install bubblewrap in the image.' } };
}
