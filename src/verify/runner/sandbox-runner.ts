import { digestOf } from '../../core/digest.js';
import type { Limits } from '../../record/run/plan.js';
import { createSandbox } from '../../sandbox/create.js';
import { supervise } from '../../sandbox/supervise.js';
import {
  type Sandbox,
  type SandboxSpec,
  type Session,
  type System,
  type SystemPatch,
  WORKSPACE,
} from '../../sandbox/types.js';
import { hookFiles } from './hooks.js';
import { JobFolder } from './job-folder.js';
import { ENTRY_SCRIPT, type OpenOptions, type TestRunner, type TestSandbox } from './types.js';

export interface SandboxRunnerOptions
  extends Pick<SandboxSpec, 'profile' | 'image' | 'workdir' | 'env' | 'temporary' | 'egress'> {
  limits: Limits;
  nested: boolean;
}

/** What a subject left outside its folders. With none of it, the tests get the image as it is. */
export interface LeftBySubject {
  /** That of its own sandbox, with the services still running. It serves one run of the tests. */
  system?: System | undefined;
  changes?: SystemPatch | undefined;
  /** The shells, interpreters and test runners among the changes. */
  programs?: string[] | undefined;
}

const PARTS = ['workspace', 'hooks'] as const;
const HOOKS_FOLDER = '/dogfood';
const RUN_ENTRY = ['sh', `${HOOKS_FOLDER}/${ENTRY_SCRIPT}`, HOOKS_FOLDER];

async function openTestSandbox(
  session: Session,
  options: SandboxRunnerOptions,
  { stdin, expected }: OpenOptions,
  create: (spec: SandboxSpec) => Promise<Sandbox>,
): Promise<TestSandbox> {
  const targets = { workspace: options.workdir ?? WORKSPACE, hooks: HOOKS_FOLDER };
  const folders = {
    workspace: new JobFolder(session, expected),
    hooks: new JobFolder(session, expected && hookFiles()),
  };
  const discardFolders = (): void => {
    for (const part of PARTS) folders[part].discard();
  };
  const sharedFolders = PARTS.map((part) => ({ host: folders[part].path, target: targets[part], writable: true }));
  const spec: SandboxSpec = { ...options, role: 'verify', argv: RUN_ENTRY, stdin, sharedFolders, warm: true };
  const sandbox = await create(spec).catch((error: unknown) => {
    discardFolders();
    throw error;
  });
  const fetched: { workspace?: Promise<unknown>; hooks?: Promise<unknown> } = {};
  return {
    discard() {
      void sandbox.discard();
      discardFolders();
    },
    async run({ timeoutMs, onStart, onOutput, signal, ...trees }) {
      for (const part of PARTS) await folders[part].fill(trees[part], signal);
      await sandbox.send();
      const child = await sandbox.start();
      onStart?.(child);
      // Quiet tests are not idle.
      const limits = { ...options.limits, timeout_ms: timeoutMs, idle_timeout_ms: undefined };
      const ending = supervise(child, { limits, onOutput, measure: sandbox.measure, signal });
      // Nothing may still be running when the results are read.
      return ending.finally(() => sandbox.system?.stop());
    },
    async fetch(part) {
      fetched[part] ??= sandbox.fetch(targets[part]);
      await fetched[part];
      return folders[part].path;
    },
  };
}

/** Runs each job in a new sandbox, with the subject's changes. If the subject's own is left, the first job runs there. */
export function sandboxRunner(session: Session, options: SandboxRunnerOptions, left: LeftBySubject = {}): TestRunner {
  const { profile, image, nested, limits, egress, workdir, env, temporary } = options;
  const { pids, memory, cpus } = limits;
  const settings = [profile, image.id, nested, session.user, pids, memory, cpus, egress, workdir, env, temporary];
  let unused = left.system;
  const create = async (spec: SandboxSpec): Promise<Sandbox> => {
    const reused = unused?.reuse(spec);
    unused = undefined;
    return reused ?? createSandbox(session, { ...spec, restore: left.changes });
  };
  return {
    identity: left.system || left.changes ? undefined : digestOf(settings),
    open: (opening = {}) => openTestSandbox(session, options, opening, create),
  };
}
