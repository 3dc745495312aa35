import { setMaxListeners } from 'node:events';
import { ignore, inBackground, onAbort, type Scope } from '../../core/async/scope.js';
import { stopwatch, unlessAborted } from '../../core/async/timing.js';
import { brokenError } from '../../core/errors.js';
import { printableLines } from '../../core/text/format.js';
import type { Note } from '../../record/common.js';
import { MAIN, type Service, type ServiceRecord } from '../../record/run/services.js';
import { createSandbox } from '../create.js';
import type { Peers, SandboxSpec, ServiceGroup, Session } from '../types.js';
import { ServiceNetwork } from './network.js';
import { RunningService } from './service.js';

export interface ServiceLog {
  write(chunk: Buffer): void;
  /** Gives its last lines, masked. */
  close(): Promise<string>;
}

export interface GroupOptions extends Pick<Peers, 'relayImage' | 'onProgress'> {
  /** Each comes after those that it waits for. */
  services: Service[];
  imageOf(service: Service): Promise<SandboxSpec['image']>;
  /** For each service, which may only lower them. */
  limits: SandboxSpec['limits'];
  logOf(name: string): ServiceLog;
  signal: AbortSignal | undefined;
  /** Hears of a service when it is ready, and again if it ends. */
  onRecord?(record: ServiceRecord): void;
  onWarning?(note: Note): void;
}

/** The ports that each command was seen to open. In a session, only its first start has to fail to get one. */
const PORTS_SEEN = new WeakMap<Session, Map<string, number[]>>();

function commandOf({ image_id, argv, env }: Service): string {
  return JSON.stringify([image_id, argv, env]);
}

function startHint({ service: { root_withheld, user, needs_port, ready }, exit, onlyLocal }: RunningService): string {
  const root = `It ran as uid ${user.uid}. If its image needs root, add --allow-root and, in a fixture, user = "root".`;
  if (onlyLocal) return 'Have it listen on 0.0.0.0.';
  if (!exit && needs_port && !ready) return 'Raise its ready_timeout or, if it opens no port, give it a ready command.';
  return `A service has no network, so it cannot install anything. ${root_withheld ? root : 'Check its command.'}`;
}

class Group implements ServiceGroup {
  readonly lost: Promise<never>;
  readonly #session: Session;
  readonly #options: GroupOptions;
  readonly #network: ServiceNetwork;
  readonly #running = new Map<string, RunningService>();
  readonly #portsSeen: Map<string, number[]>;
  readonly #logs: ServiceLog[] = [];
  readonly #ended = new AbortController();
  readonly #signal: AbortSignal;
  #lose: (error: unknown) => void = ignore;

  constructor(session: Session, options: GroupOptions) {
    const { services, relayImage, onProgress, signal } = options;
    this.#session = session;
    this.#options = options;
    this.#portsSeen = PORTS_SEEN.get(session) ?? new Map();
    PORTS_SEEN.set(session, this.#portsSeen);
    this.#network = new ServiceNetwork(services, { relayImage, onProgress, signal, fail: this.#fail });
    this.#signal = AbortSignal.any([this.#ended.signal, ...(signal ? [signal] : [])]);
    setMaxListeners(0, this.#signal);
    this.lost = inBackground(
      new Promise((_resolve, reject) => {
        this.#lose = reject;
      }),
    );
  }

  get(name: string): RunningService | undefined {
    return this.#running.get(name);
  }

  admit(): Peers {
    return this.#network.admit(MAIN).peers;
  }

  /** All the containers are made at once. Only their commands wait for each other. */
  async start(): Promise<void> {
    const ready = new Map<string, Promise<void>>();
    for (const service of this.#options.services) {
      const earlier = Promise.all((service.after ?? []).map((name) => ready.get(name)));
      ready.set(service.name, inBackground(this.#start(service, inBackground(earlier))));
    }
    await unlessAborted(Promise.all(ready.values()), this.#signal);
  }

  async close(): Promise<void> {
    this.#ended.abort(new Error('the services are no longer in use'));
    const removals = [...this.#running.values()].map(({ sandbox }) => sandbox.discard());
    await Promise.all([...removals, ...this.#logs.map((log) => log.close().catch(ignore))]);
  }

  readonly #fail = (error: unknown): void => {
    if (this.#signal.aborted) return;
    this.#ended.abort(error);
    this.#lose(error);
  };

  async #start(service: Service, earlier: Promise<unknown>): Promise<void> {
    const log = this.#options.logOf(service.name);
    this.#logs.push(log);
    const own = (): number[] => [...(service.ports ?? []), ...(this.#portsSeen.get(commandOf(service)) ?? [])];
    let running = await this.#create(service, (port) => !own().includes(port));
    await earlier;
    let fault = await this.#run(running, log);
    if (fault && running.exit && this.#network.offeredTo(running.member).length > 0) {
      // It may have wanted a port that was open here for another service.
      void running.sandbox.discard();
      log.write(Buffer.from(`[dogfood: it ${fault}. Trying again, with the other services out of its reach]\n`));
      running = await this.#create(service, () => false);
      fault = (await this.#run(running, log)) && fault;
    }
    if (!fault) return;
    const said = (await log.close()).trim();
    const message = printableLines(`the service ${service.name} ${fault}${said && `. Its log ends:\n${said}`}`);
    throw brokenError('service_failed', message, startHint(running));
  }

  async #create(service: Service, takes: (port: number) => boolean): Promise<RunningService> {
    const { name, argv, env, workdir, user, temporary, memory = Infinity, cpus } = service;
    const { limits, imageOf } = this.#options;
    const { member, peers } = this.#network.admit(name);
    member.takes = takes;
    const image = await imageOf(service);
    const elapsed = stopwatch();
    const sandbox = await createSandbox(this.#session, {
      ...{ role: 'service', profile: 'service', image, argv, env, workdir, runAs: user, temporary, peers },
      limits: {
        pids: limits.pids,
        memory: Math.min(limits.memory, memory),
        cpus: cpus && limits.cpus ? Math.min(limits.cpus, cpus) : (cpus ?? limits.cpus),
      },
    });
    if (this.#signal.aborted) await sandbox.discard();
    this.#signal.throwIfAborted();
    const running = new RunningService(service, sandbox, member, elapsed());
    this.#running.set(name, running);
    return running;
  }

  /** Gives the words for why it did not get ready. */
  async #run(running: RunningService, log: ServiceLog): Promise<string | undefined> {
    const { onRecord, onWarning, onProgress } = this.#options;
    const { service, member, sandbox } = running;
    const { name, image, image_id } = service;
    const elapsed = stopwatch();
    let record: ServiceRecord | undefined;
    const fault = await running.start({
      onSlow: (lack) => onProgress?.(`waiting for the service ${name}: ${lack}`),
      signal: this.#signal,
      onOutput: log.write,
      fail: this.#fail,
      // The subject can bring a service down, so this excuses nothing.
      onExit: (exit) => {
        if (!record || this.#signal.aborted) return;
        onRecord?.({ ...record, exit_code: exit.code });
        onWarning?.({ code: 'service_ended', message: `the service ${name} ${running.describe(exit)} during the run` });
      },
    });
    if (fault) return fault;
    member.takes = () => true;
    this.#portsSeen.set(commandOf(service), member.report.ports);
    // The first gets its newest ports, and the second opens them to the others.
    await member.offer(this.#network.offeredTo(member));
    await this.#network.update();
    record = { name, image, image_id, isolation: sandbox.isolation, start_ms: elapsed() };
    onRecord?.({ ...record, exit_code: running.exit?.code });
    const { onlyLocal } = running;
    if (onlyLocal)
      onWarning?.({ code: 'service_unreachable', message: `nothing can reach the service ${name}: ${onlyLocal}` });
    return undefined;
  }
}

/** Starts services, and resolves once all are ready. They last as long as the scope. */
export async function startServices(scope: Scope, session: Session, options: GroupOptions): Promise<ServiceGroup> {
  const group = new Group(session, options);
  scope.defer(() => group.close());
  onAbort(scope, options.signal, () => void group.close());
  await group.start().catch((error: unknown) => {
    void group.close();
    throw error;
  });
  return group;
}
