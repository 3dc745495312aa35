import { digestOf } from '../core/digest.js';
import { ignore } from '../core/scope.js';
import type { ImageInfo } from '../engine/images.js';
import type { Limits } from '../record/plan.js';
import type { Session } from '../sandbox/session.js';
import { supervise } from '../sandbox/supervise.js';
import { type Box, WORKSPACE } from '../sandbox/types.js';
import { makeFolder, writeTree } from '../workspace/write.js';
import { ENTRY, type Slot, type TestBed } from './bed-types.js';

export type { TestBed } from './bed-types.js';
export { hostBed } from './host-bed.js';

interface BedOptions {
  image: ImageInfo;
  limits: Limits;
  nested: boolean;
}

const TARGETS = { workspace: WORKSPACE, kit: '/dogfood' };
/** Waiting for a line lets the container start before its files exist. */
const WAIT_THEN_RUN = ['sh', '-c', `read -r go && . "$1/${ENTRY}"`, 'sh', TARGETS.kit];

async function openContainer(session: Session, { image, limits, nested }: BedOptions): Promise<Slot> {
  const { owner } = session;
  const folders = { workspace: session.scratch(), kit: session.scratch() };
  const parts = ['workspace', 'kit'] as const;
  for (const part of parts) makeFolder(folders[part], owner);
  const shares = parts.map((part) => ({ host: folders[part], target: TARGETS[part], writable: true }));
  const box: Box = await session.create({
    role: 'verify',
    image,
    argv: WAIT_THEN_RUN,
    stdin: 'open',
    shares,
    nested,
    limits,
  });
  const discard = (): void => {
    void box.discard();
    for (const part of parts) session.dispose(folders[part]);
  };
  const child = await box.start().catch((error: unknown) => {
    discard();
    throw error;
  });
  child.exited.catch(ignore);
  // In an image with no shell nobody reads the line; the exit code tells that story.
  child.stdin.on('error', ignore);
  const fetched: { workspace?: Promise<unknown>; kit?: Promise<unknown> } = {};
  return {
    discard,
    async run({ timeoutMs, onOutput, signal, ...trees }) {
      for (const part of parts) await writeTree(trees[part], folders[part], { owner, signal });
      await box.send();
      child.stdin.write('\n');
      // Quiet tests are not idle.
      const own = { ...limits, timeout_ms: timeoutMs, idle_timeout_ms: undefined };
      return supervise(child, { limits: own, onOutput, measure: box.measure, signal });
    },
    async fetch(part) {
      fetched[part] ??= box.fetch(TARGETS[part]);
      await fetched[part];
      return folders[part];
    },
  };
}

/** Runs each job in a new hardened container with no network. */
export function containerBed(session: Session, options: BedOptions): TestBed {
  const { pids, memory, cpus } = options.limits;
  return {
    identity: digestOf([options.image.id, options.nested, session.user, pids, memory, cpus]),
    open: () => openContainer(session, options),
  };
}
