import { digestOf } from '../../core/digest.js';
import { brokenError } from '../../core/errors.js';
import { wasKilled } from '../../core/process.js';
import { ignore } from '../../core/scope.js';
import type { Limits } from '../../record/plan.js';
import { createSandbox } from '../../sandbox/create.js';
import { supervise } from '../../sandbox/supervise.js';
import { type SandboxSpec, type Session, WORKSPACE } from '../../sandbox/types.js';
import { hookFiles } from './hooks.js';
import { JobFolder } from './job-folder.js';
import { ENTRY_SCRIPT, type OpenOptions, type TestRunner, type TestSandbox } from './types.js';

export interface SandboxRunnerOptions extends Pick<SandboxSpec, 'image' | 'workdir' | 'env' | 'temporary' | 'egress'> {
  limits: Limits;
  nested: boolean;
}

const PARTS = ['workspace', 'hooks'] as const;
export const HOOKS_FOLDER = '/dogfood';
/** Waiting for a line lets the container start before its files exist. */
const WAIT_THEN_RUN = ['sh', '-c', `read -r go && . "$1/${ENTRY_SCRIPT}"`, 'sh', HOOKS_FOLDER];

async function openTestSandbox(
  session: Session,
  options: SandboxRunnerOptions,
  { stdin = 'open', expected }: OpenOptions,
): Promise<TestSandbox> {
  const targets = { workspace: options.workdir ?? WORKSPACE, hooks: HOOKS_FOLDER };
  const folders = {
    workspace: new JobFolder(session, expected),
    hooks: new JobFolder(session, expected && hookFiles()),
  };
  const sharedFolders = PARTS.map((part) => ({ host: folders[part].path, target: targets[part], writable: true }));
  const spec: SandboxSpec = { ...options, role: 'verify', argv: WAIT_THEN_RUN, stdin, sharedFolders };
  const creating = createSandbox(session, spec);
  const discard = (): void => {
    creating.then((made) => made.discard(), ignore);
    for (const part of PARTS) folders[part].discard();
  };
  const giveUp = (error: unknown): never => {
    discard();
    throw error;
  };
  const sandbox = await creating.catch(giveUp);
  const child = await sandbox.start().catch(giveUp);
  child.exited.catch(ignore);
  // In an image with no shell nobody reads the line, and the exit code says so.
  child.stdin.on('error', ignore);
  const fetched: { workspace?: Promise<unknown>; hooks?: Promise<unknown> } = {};
  return {
    discard,
    async run({ timeoutMs, onStart, onOutput, signal, ...trees }) {
      for (const part of PARTS) await folders[part].fill(trees[part], signal);
      await sandbox.send();
      // Nothing of the subject's has run in it yet.
      if (!child.stdin.writable && wasKilled(await child.exited)) {
        throw brokenError('container_lost', "the tests' container was killed while it waited", 'Run again.');
      }
      child.stdin.write('\n');
      onStart?.(child);
      // Quiet tests are not idle.
      const limits = { ...options.limits, timeout_ms: timeoutMs, idle_timeout_ms: undefined };
      return supervise(child, { limits, onOutput, measure: sandbox.measure, signal });
    },
    async fetch(part) {
      fetched[part] ??= sandbox.fetch(targets[part]);
      await fetched[part];
      return folders[part].path;
    },
  };
}

/** Runs each job in a new sandbox. */
export function sandboxRunner(session: Session, options: SandboxRunnerOptions): TestRunner {
  const { image, nested, limits, egress, workdir, env, temporary } = options;
  const { pids, memory, cpus } = limits;
  return {
    identity: digestOf([image.id, nested, session.user, pids, memory, cpus, egress, workdir, env, temporary]),
    open: (opening = {}) => openTestSandbox(session, options, opening),
  };
}
