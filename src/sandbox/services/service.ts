import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../../core/async/scope.js';
import { stopwatch, unlessAborted } from '../../core/async/timing.js';
import { brokenError } from '../../core/errors.js';
import type { Exit } from '../../core/host/process.js';
import { listSome, printable } from '../../core/text/format.js';
import { formatDuration, formatSize } from '../../core/text/units.js';
import type { Service } from '../../record/run/services.js';
import type { Command, Process, Sandbox } from '../types.js';
import type { Member } from './member.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;
const RESTART_MS = 1000;
const SLOW_MS = 30_000;
const DRAIN_MS = 2000;
/** A service may never listen, so it is given only so long to do that, by whether it declares a port. */
const PORT_WAIT_MS = { declared: 30_000, undeclared: 5000 };
const KEPT_OF_A_CHECK = 300;

export interface ServiceHooks {
  /** Fires when the group closes or breaks. */
  signal: AbortSignal;
  onOutput(chunk: Buffer): void;
  /** Hears why it is still not ready, now and then. */
  onSlow(lack: string): void;
  /** It has ended for good. */
  onExit(exit: Exit): void;
  /** The engine has lost it. */
  fail(error: unknown): void;
}

async function drain(child: Process, onOutput: (chunk: Buffer) => void): Promise<Exit> {
  const outputs = [child.stdout, child.stderr].map((output) =>
    finished(output.on('data', onOutput), { writable: false }).catch(ignore),
  );
  const exit = await child.exited;
  await Promise.race([Promise.all(outputs), sleep(DRAIN_MS, undefined, { ref: false })]);
  return exit;
}

/** One service in its container. */
export class RunningService implements Pick<Sandbox, 'exec'> {
  readonly service: Service;
  readonly sandbox: Sandbox;
  readonly member: Member;
  /** Set once it has ended for good. */
  exit: Exit | undefined;
  /** How long its container took to make. A machine that is slow at that is as slow to start the service. */
  readonly #delayMs: number;
  #isUp = false;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(service: Service, sandbox: Sandbox, member: Member, delayMs: number) {
    this.service = service;
    this.sandbox = sandbox;
    this.member = member;
    this.#delayMs = delayMs;
  }

  get #isReachable(): boolean {
    const { ports, local } = this.member.report;
    return ports.length > 0 || (local.length > 0 && Boolean(this.service.shares_loopback?.length));
  }

  /** Words for a service that listens, and that nothing can reach. */
  get onlyLocal(): string | undefined {
    const { local } = this.member.report;
    if (this.#isReachable || local.length === 0) return undefined;
    return `it listens only on its own loopback (port ${listSome(local.map(String))}), and not on 0.0.0.0`;
  }

  async exec(command: Command): Promise<Process> {
    if (this.exit) throw brokenError('service_failed', `the service ${this.service.name} has ended`, 'See its log.');
    return this.#inTurn(() => this.sandbox.exec({ workdir: this.service.workdir, ...command }));
  }

  /** Resolves once it is ready, or else with the words for why it is not. */
  async start(hooks: ServiceHooks): Promise<string | undefined> {
    const { signal } = hooks;
    const { once, ready, needs_port, ports = [], start_timeout_ms } = this.service;
    // One that promises to serve nothing may be there only to prepare another.
    const mayEnd = once || !(ready || needs_port || ports.length > 0);
    this.#keepRunning(await this.#inTurn(() => this.sandbox.start()), hooks).catch(hooks.fail);
    const elapsed = stopwatch();
    let told = 0;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(1.2 * pause, LONGEST_PAUSE_MS)) {
      await unlessAborted(sleep(pause), signal);
      if (this.exit) return mayEnd && this.exit.code === 0 ? undefined : this.describe(this.exit);
      const lack = await unlessAborted(this.#whatItLacks(elapsed()), signal);
      if (lack === undefined) return undefined;
      if (elapsed() > start_timeout_ms) return `was not ready after ${formatDuration(start_timeout_ms)}: ${lack}`;
      if (elapsed() < (told + 1) * SLOW_MS) continue;
      told++;
      hooks.onSlow(printable(lack));
    }
  }

  describe({ code, outOfMemory }: Exit): string {
    const { memory } = this.sandbox.isolation;
    return outOfMemory && memory ? `reached the memory limit of ${formatSize(memory)}` : `exited with ${code}`;
  }

  /** A pod starts one command at a time. */
  #inTurn(start: () => Promise<Process>): Promise<Process> {
    const started = this.#turn.then(start);
    this.#turn = started.catch(ignore);
    return started;
  }

  async #keepRunning(first: Process, { signal, onOutput, onExit }: ServiceHooks): Promise<void> {
    const { restart } = this.service;
    for (let child = first; ; child = await this.#inTurn(() => this.sandbox.start())) {
      this.#isUp = true;
      const exit = await drain(child, onOutput);
      this.#isUp = false;
      if (restart !== 'always' && (restart !== 'on-failure' || exit.code === 0)) {
        this.exit = exit;
        return onExit(exit);
      }
      await sleep(RESTART_MS, undefined, { signal });
    }
  }

  async #whatItLacks(elapsedMs: number): Promise<string | undefined> {
    const { once, ready, needs_port, ports = [], start_timeout_ms } = this.service;
    if (once) return 'it has not ended';
    if (!this.#isUp) return 'it keeps exiting';
    // A check may pass too early, as pg_isready does on the socket of a server that is only setting itself up.
    const usual = ports.length > 0 ? PORT_WAIT_MS.declared : ready ? 0 : PORT_WAIT_MS.undeclared;
    const patience = usual && usual + this.#delayMs;
    const awaitsPort = (needs_port && !ready) || elapsedMs < Math.min(patience, start_timeout_ms);
    if (awaitsPort && !this.#isReachable) return this.onlyLocal ?? 'it listens on no port';
    return ready && this.#check(ready);
  }

  /** A check that hangs is left behind, since a kill would end the service too. */
  async #check({ argv, timeout_ms }: NonNullable<Service['ready']>): Promise<string | undefined> {
    let said = '';
    const keep = (chunk: Buffer): void => {
      said = (said + chunk).slice(-KEPT_OF_A_CHECK);
    };
    const checking = this.exec({ argv }).then((child) => drain(child, keep));
    try {
      const { code } = await unlessAborted(checking, AbortSignal.timeout(timeout_ms));
      return code === 0 ? undefined : `its check exited with ${code}${said.trim() && ` (${said.trim()})`}`;
    } catch {
      // The service may have ended just now. If the engine is at fault, the service's own process will say so.
      return 'its check did not finish';
    }
  }
}
