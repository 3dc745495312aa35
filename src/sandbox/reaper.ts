import { spawn } from 'node:child_process';
import { packageFile } from '../core/files.js';
import { ignore } from '../core/scope.js';
import type { Endpoint } from '../engine/types.js';

export interface ReaperOrders {
  endpoint: Endpoint;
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
export function startReaper(orders: ReaperOrders): Reaper {
  const program = [process.execPath, packageFile('dist/cli/reaper.cjs'), JSON.stringify(orders)];
  const { PATH, HOME, SSH_AUTH_SOCK } = process.env;
  const child = spawn('/bin/sh', ['-c', 'read -r dismissed || exec "$@"', 'dogfood-reaper', ...program], {
    cwd: '/',
    env: { PATH, HOME, SSH_AUTH_SOCK },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', ignore).unref();
  child.stdin.on('error', ignore);
  return { release: (clean) => child.stdin.end(clean ? '\n' : '') };
}
