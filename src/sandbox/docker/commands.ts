import { ignore, inBackground } from '../../core/async/scope.js';
import { type Exit, KILLED } from '../../core/host/process.js';
import type { Container, Exec } from '../../engine/types.js';
import type { Command, Process, Sandbox } from '../types.js';

/** A container from one start to its end. */
export class Started {
  readonly main: Process;
  /** Set from the moment that it is killed. */
  stopping: Promise<Exit> | undefined;
  readonly #container: Container;

  constructor(container: Container, main: Process) {
    this.#container = container;
    this.main = main;
  }

  async exec(command: Command): Promise<Process> {
    const child = await this.#container.exec(command);
    const exited = inBackground(this.#exitOf(child));
    return { ...child, exited, kill: () => this.stop().then(ignore), countPids: this.main.countPids };
  }

  stop(): Promise<Exit> {
    this.stopping ??= this.main.kill().then(() => this.main.exited);
    return this.stopping;
  }

  async #exitOf(command: Exec): Promise<Exit> {
    const code = await command.exitCode;
    if (code !== KILLED && !this.stopping) return { code, outOfMemory: false };
    // Some engines say that memory ran out only once the container has ended.
    return { code: KILLED, outOfMemory: (await this.stop()).outOfMemory };
  }
}

/** For a container that runs the main command as its own, and so ends with it. */
export function commandsIn(container: Container): Pick<Sandbox, 'start' | 'exec'> {
  let started: Started | undefined;
  return {
    async start() {
      started = new Started(container, await container.start());
      return started.main;
    },
    async exec(command) {
      if (!started) throw new Error('the sandbox has not been started');
      return started.exec(command);
    },
  };
}
