import { type SpawnOptions, spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { ignore } from '../core/async/scope.js';
import { packageFile } from '../core/disk/files.js';
import { removeTree } from '../tree/remove.js';

/** A container that the launcher had just asked for can appear after its death. */
const QUIET_MS = 3000;
/** How long to wait for a back end that is down. After that, the leftovers are for `dogfood clean`. */
const PATIENCE_MS = 5 * 60_000;

export interface ReaperOrders {
  session: string;
  scratch: string;
}

export interface Reaper {
  /** Lets go of it. Unless all is `clean`, it then does its work. */
  release(clean: boolean): void;
}

/**
 * Starts a process that outlives us and removes what we leave, should we be killed. It is only a shell
 * that waits on a pipe, so that a run which ends well never pays for a second Node.
 */
export function startReaper(
  name: 'reaper' | 'pod-reaper',
  orders: ReaperOrders,
  options: Pick<SpawnOptions, 'cwd' | 'env'>,
): Reaper {
  const program = [process.execPath, packageFile(`dist/cli/${name}.cjs`), JSON.stringify(orders)];
  const child = spawn('/bin/sh', ['-c', 'read -r dismissed || exec "$@"', 'dogfood-reaper', ...program], {
    ...options,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', ignore).unref();
  child.stdin.on('error', ignore);
  return { release: (clean) => child.stdin.end(clean ? '\n' : '') };
}

/** The work of that process. `sweep` removes what it finds, and counts it. */
export async function sweepUntilQuiet({ scratch }: ReaperOrders, sweep: () => Promise<number>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let quietSince = Date.now(); Date.now() < Math.min(quietSince + QUIET_MS, deadline); ) {
    const found = await sweep().catch(ignore);
    if (found !== 0) quietSince = Date.now();
    await removeTree(scratch).catch(ignore);
    await setTimeout(found === undefined ? 1000 : 150);
  }
}
