import { ignore } from '../core/async/scope.js';
import { brokenError } from '../core/errors.js';
import { wasKilled } from '../core/host/process.js';
import type { Sandbox, SandboxSpec } from './types.js';

const WAIT_FOR_A_LINE = ['sh', '-c', 'read -r go && exec "$@"', 'sh'];

/** Starting a container takes most of a short command's time. This one starts at once, and its command waits. */
export async function createWarm(spec: SandboxSpec, create: (spec: SandboxSpec) => Promise<Sandbox>): Promise<Sandbox> {
  const stdin = spec.stdin === 'terminal' ? 'terminal' : 'open';
  const sandbox = await create({ ...spec, argv: [...WAIT_FOR_A_LINE, ...spec.argv], stdin });
  const child = await sandbox.start().catch((error: unknown) => {
    void sandbox.discard();
    throw error;
  });
  child.exited.catch(ignore);
  // In an image with no shell nobody reads the line, and the exit code says so.
  child.stdin.on('error', ignore);
  return {
    ...sandbox,
    async start() {
      // Only our own script has run so far, so a kill came from outside.
      if (!child.stdin.writable && wasKilled(await child.exited)) {
        throw brokenError('container_lost', "the tests' container was killed while it waited", 'Run again.');
      }
      child.stdin.write('\n');
      return child;
    },
  };
}
