import { withScope } from '../core/async/scope.js';
import { KIB } from '../core/text/units.js';
import type { Isolation } from '../record/run/isolation.js';
import type { Limits } from '../record/run/plan.js';
import { createSandbox } from './create.js';
import { supervise } from './supervise.js';
import type { Sandbox, SandboxSpec, Session } from './types.js';

export interface Probed {
  exitCode: number | null;
  output: string;
  isolation: Isolation;
  transport: Sandbox['transport'];
}

/** Runs a short shell script of ours in a hardened container. */
export function probe(
  session: Session,
  script: string,
  spec: Pick<SandboxSpec, 'image' | 'nested' | 'sharedFolders' | 'files' | 'egress'> & { limits: Limits },
  signal?: AbortSignal,
): Promise<Probed> {
  return withScope(async (scope) => {
    const sandbox = await createSandbox(session, { ...spec, role: 'probe', argv: ['/bin/sh', '-c', script] });
    scope.defer(() => void sandbox.discard());
    await sandbox.send();
    let output = '';
    const { exitCode } = await supervise(await sandbox.start(), {
      limits: { pids: spec.limits.pids, memory: spec.limits.memory, timeout_ms: 60_000, max_output: 64 * KIB },
      onOutput: (_stream, chunk) => {
        output += chunk;
      },
      signal,
    });
    signal?.throwIfAborted();
    return { exitCode, output, isolation: sandbox.isolation, transport: sandbox.transport };
  });
}
