import { digestOf } from '../../core/digest.js';
import { supervise } from '../../sandbox/supervise.js';
import { type Command, type Session, WORKSPACE } from '../../sandbox/types.js';
import { HOOKS_FOLDER, type SandboxRunnerOptions } from '../../verify/runner/sandbox-runner.js';
import { ENTRY_SCRIPT, type TestRunner, type TestSandbox } from '../../verify/runner/types.js';
import { restoreChanges, type StoredChanges } from './changes.js';
import { RootContainer } from './container.js';

/** What a subject left as root. With neither, the tests get the image as it is. */
export interface LeftByRoot {
  /** The very container, with its services. It serves one run of the tests. */
  container?: RootContainer | undefined;
  changes?: StoredChanges | undefined;
  /** The shells, interpreters and test runners among the changes. */
  programs?: string[] | undefined;
}

function testSandbox(
  container: RootContainer,
  options: SandboxRunnerOptions,
  changes?: StoredChanges,
  stdin?: Command['stdin'],
): TestSandbox {
  const { workdir = WORKSPACE, temporary = [], env, egress } = options;
  const targets = { workspace: workdir, hooks: HOOKS_FOLDER };
  const fetched: Partial<Record<keyof typeof targets, Promise<string>>> = {};
  return {
    discard: () => container.discard(),
    fetch: (part) => (fetched[part] ??= container.read(targets[part]).then(({ folder }) => folder)),
    async run({ workspace, hooks, timeoutMs, onStart, onOutput, signal }) {
      if (changes) await restoreChanges(container, changes);
      await container.sandbox.useNetwork(egress?.kind === 'network' ? egress.name : 'none');
      await container.empty([HOOKS_FOLDER, ...temporary]);
      await container.write(workdir, workspace);
      await container.write(HOOKS_FOLDER, hooks);
      const child = await container.exec({
        argv: ['sh', `${HOOKS_FOLDER}/${ENTRY_SCRIPT}`, HOOKS_FOLDER],
        env,
        workdir,
        stdin,
      });
      onStart?.(child);
      const limits = { ...options.limits, timeout_ms: timeoutMs, idle_timeout_ms: undefined, max_workspace: undefined };
      return supervise(child, { limits, onOutput, signal }).finally(() => child.kill());
    },
  };
}

/** Runs each job as root: in the subject's container while there is one, and then in a new one with its changes. */
export function rootRunner(session: Session, options: SandboxRunnerOptions, left: LeftByRoot = {}): TestRunner {
  const { image, limits, egress, workdir, env, temporary } = options;
  const { pids, memory, cpus } = limits;
  const isUntouched = !left.container && !left.changes;
  let unused = left.container;
  return {
    identity: isUntouched
      ? digestOf([image.id, 'root', pids, memory, cpus, egress, workdir, env, temporary])
      : undefined,
    async open({ stdin } = {}) {
      const live = unused;
      unused = undefined;
      if (live) return testSandbox(live, options);
      return testSandbox(
        await RootContainer.open(session, { role: 'verify', image, limits, egress }),
        options,
        left.changes,
        stdin,
      );
    },
  };
}
