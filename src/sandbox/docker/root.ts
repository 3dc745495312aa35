import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../../core/scope.js';
import type { Container, Engine } from '../../engine/types.js';
import type { Command, Process, RootSandbox, RootSpec } from '../types.js';

/** The main process only waits, and the container ends with it when the launcher's connection does. */
export const WAIT_FOR_LAUNCHER: readonly string[] = ['sh', '-c', 'read -r line'];
const KILLED = 137;
/** How long the engine may take to notice that a container has died along with a command in it. */
const NOTICE_MS = 1000;

/** Runs commands in a container, and starts it again if it was killed. That keeps its files. */
function commandRunner(container: Container): RootSandbox['exec'] {
  let ended: Promise<unknown> | undefined;
  return async (command: Command): Promise<Process> => {
    if (!ended || !(await container.isRunning())) {
      const main = await container.start();
      for (const output of [main.stdout, main.stderr]) output.resume();
      ended = main.exited.catch(ignore);
    }
    const child = await container.exec(command);
    const exited = child.exited.then(async (exit) => {
      if (exit.code === KILLED) await Promise.race([ended, sleep(NOTICE_MS, undefined, { ref: false })]);
      return exit;
    });
    exited.catch(ignore);
    return { ...child, exited, kill: () => child.kill().then(() => ended?.then(ignore)) };
  };
}

export async function rootSandbox(
  engine: Engine,
  container: Container,
  { egress = { kind: 'none' } }: RootSpec,
  remove: () => Promise<void>,
): Promise<RootSandbox> {
  // Behind the gateway, the network namespace is the relay's, which outlasts this container.
  const holder = egress.kind === 'gateway' ? egress.tunnel : container.id;
  const original = egress.kind === 'network' ? egress.name : 'none';
  let current = original;
  const useNetwork = async (name: string): Promise<void> => {
    if (name !== current) await engine.switchNetwork(holder, current, name);
    current = name;
  };
  return {
    id: container.id,
    isolation: await container.isolation(),
    exec: commandRunner(container),
    has: (path) => container.exists(path),
    archive: (folder) => container.download(`${folder}/.`),
    changedPaths: () => container.changedPaths(),
    writtenSize: () => container.writtenSize(),
    useNetwork,
    async discard() {
      const removed = remove();
      if (holder !== container.id)
        await useNetwork(original).catch(() => engine.remove({ kind: 'container', id: holder }));
      await removed;
    },
  };
}
