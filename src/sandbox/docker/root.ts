import type { Exit } from '../../core/process.js';
import { ignore, inBackground } from '../../core/scope.js';
import type { Container, Engine, Exec } from '../../engine/types.js';
import type { Process, RootSandbox, RootSpec } from '../types.js';

/** The main process only waits, and the container ends with it when the launcher's connection does. */
export const WAIT_FOR_LAUNCHER: readonly string[] = ['sh', '-c', 'read -r line'];
const KILLED = 137;

/** A container from one start to its end. */
class Started {
  readonly main: Process;
  /** Set from the moment that it is killed. */
  stopping: Promise<Exit> | undefined;

  constructor(main: Process) {
    this.main = main;
    for (const output of [main.stdout, main.stderr]) output.resume();
  }

  stop(): Promise<Exit> {
    this.stopping ??= this.main.kill().then(() => this.main.exited);
    return this.stopping;
  }

  async exitOf(command: Exec): Promise<Exit> {
    const code = await command.exitCode;
    if (code !== KILLED && !this.stopping) return { code, outOfMemory: false };
    // Only when a container has ended does every engine say whether memory ran out in it.
    return { code: KILLED, outOfMemory: (await this.stop()).outOfMemory };
  }
}

/** Runs commands in a container, and starts it again if it was stopped. That keeps its files. */
function commandRunner(container: Container): Pick<RootSandbox, 'exec' | 'stop'> {
  let started: Started | undefined;
  return {
    stop: async () => void (await started?.stop()),
    async exec(command) {
      await started?.stopping;
      if (!started || started.stopping || !(await container.isRunning())) {
        // This throws if someone else stopped it.
        await started?.main.exited;
        started = new Started(await container.start());
      }
      const current = started;
      const child = await container.exec(command);
      const exited = inBackground(current.exitOf(child));
      return { ...child, exited, kill: () => current.stop().then(ignore), countPids: current.main.countPids };
    },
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
    ...commandRunner(container),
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
