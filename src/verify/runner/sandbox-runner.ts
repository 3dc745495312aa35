import { statSync } from 'node:fs';
import { digestOf } from '../../core/digest.js';
import { ignore } from '../../core/scope.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Limits } from '../../record/plan.js';
import type { Session } from '../../sandbox/docker/session.js';
import { supervise } from '../../sandbox/supervise.js';
import { type Sandbox, WORKSPACE } from '../../sandbox/types.js';
import { makeFolder, writeTree } from '../../tree/write.js';
import { type Spare, scratchCopy } from '../spare.js';
import { ENTRY, type TestRunner, type TestSandbox } from './types.js';

export { hostRunner } from './host-runner.js';
export type { TestRunner } from './types.js';

interface RunnerOptions {
  image: ImageInfo;
  limits: Limits;
  nested: boolean;
  spare?: Spare | undefined;
}

const PARTS = ['workspace', 'kit'] as const;
const TARGETS = { workspace: WORKSPACE, kit: '/dogfood' };
/** Waiting for a line lets the container start before its files exist. */
const WAIT_THEN_RUN = ['sh', '-c', `read -r go && . "$1/${ENTRY}"`, 'sh', TARGETS.kit];

async function openContainer(session: Session, { image, limits, nested, spare }: RunnerOptions): Promise<TestSandbox> {
  const { owner } = session;
  const copy = scratchCopy(session, spare);
  const folders = { workspace: copy.folder, kit: session.scratch() };
  makeFolder(folders.kit, owner);
  const sharedFolders = PARTS.map((part) => ({ host: folders[part], target: TARGETS[part], writable: true }));
  const box: Sandbox = await session.create({
    role: 'verify',
    image,
    argv: WAIT_THEN_RUN,
    stdin: 'open',
    sharedFolders,
    nested,
    limits,
  });
  let cleanRunBeganMs: number | undefined;
  const discard = async (): Promise<void> => {
    void box.discard();
    session.dispose(folders.kit);
    await copy.release(cleanRunBeganMs);
  };
  const child = await box.start().catch(async (error: unknown) => {
    await discard();
    throw error;
  });
  child.exited.catch(ignore);
  // In an image with no shell nobody reads the line; the exit code tells that story.
  child.stdin.on('error', ignore);
  const fetched: { workspace?: Promise<unknown>; kit?: Promise<unknown> } = {};
  return {
    discard,
    async run({ workspace, kit, timeoutMs, onOutput, signal }) {
      await copy.fill(workspace, signal);
      await writeTree(kit, folders.kit, { owner, signal });
      const beganMs = statSync(folders.kit).ctimeMs;
      await box.send();
      child.stdin.write('\n');
      // Quiet tests are not idle.
      const own = { ...limits, timeout_ms: timeoutMs, idle_timeout_ms: undefined };
      const ending = await supervise(child, { limits: own, onOutput, measure: box.measure, signal });
      if (ending.stop === 'exited') cleanRunBeganMs = beganMs;
      return ending;
    },
    async fetch(part) {
      fetched[part] ??= box.fetch(TARGETS[part]);
      await fetched[part];
      return folders[part];
    },
  };
}

/** Runs each job in a new hardened container with no network. */
export function sandboxRunner(session: Session, options: RunnerOptions): TestRunner {
  const { pids, memory, cpus } = options.limits;
  return {
    identity: digestOf([options.image.id, options.nested, session.user, pids, memory, cpus]),
    open: () => openContainer(session, options),
  };
}
