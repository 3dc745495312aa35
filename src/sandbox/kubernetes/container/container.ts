import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ignore, inBackground } from '../../../core/async/scope.js';
import { brokenError } from '../../../core/errors.js';
import { type Exit, KILLED } from '../../../core/host/process.js';
import { serveLink } from '../../relay/link.js';
import { type Command, type Peers, type Process, TUNNEL_ADDRESS, type TunnelOptions } from '../../types.js';
import type { Exec } from '../api/exec.js';
import { commandFiles, PROGRAMS, toolCommand } from '../helper/layout.js';
import type { Pod } from '../pod/pod.js';
import { containerStatus } from '../pod/status.js';
import { commandScript, MarkedOutput } from './command.js';
import { HelperLink } from './link.js';

const KILL_MS = 60_000;

/** Starts a program in the helper's container, which must last as long as the pod. */
async function startBeside(pod: Pod, ...args: string[]): Promise<Exec> {
  const started = await pod.exec({ container: 'helper', argv: ['node', ...args], stdin: 'open' });
  started.stderr.resume();
  started.exitCode.then((code) => pod.lose(`its stream ended with code ${code}`), ignore);
  return started;
}

/** The sandbox container of a running pod, and the helper beside it. */
export class Container {
  readonly pod: Pod;
  readonly #link: HelperLink;
  readonly #imageEnv: Record<string, string>;
  #memoryKills = 0;
  #commands = 0;

  private constructor(pod: Pod, link: HelperLink, imageEnv: Record<string, string>) {
    this.pod = pod;
    this.#link = link;
    this.#imageEnv = imageEnv;
  }

  static async connect(pod: Pod, imageEnv: Record<string, string>): Promise<Container> {
    return new Container(pod, new HelperLink(await startBeside(pod, `${PROGRAMS}/helper.cjs`), pod.lose), imageEnv);
  }

  readonly call: HelperLink['call'] = (...args) => this.pod.guard(this.#link.call(...args));
  readonly read: HelperLink['read'] = (...args) => this.pod.guard(this.#link.read(...args));

  /** The containers of a pod share their loopback interface. */
  async startRelay({ accept }: TunnelOptions): Promise<void> {
    const relay = await startBeside(this.pod, `${PROGRAMS}/relay.mjs`, new URL(TUNNEL_ADDRESS).port);
    await this.pod.guard(serveLink(relay, accept).ready);
  }

  async startForwarder({ address, connect }: Peers): Promise<void> {
    await this.pod.guard(connect(await startBeside(this.pod, `${PROGRAMS}/forwarder.mjs`, address)).ready);
  }

  /** For root. A pod's own `hostAliases` take no name with an underscore. */
  async addHosts(lines: string[]): Promise<void> {
    if (lines.length === 0) return;
    // An exit code that is lost with its connection reads as 0, so the script says itself that it is done.
    const script = `printf '%s\\n' '' "$@" >>/etc/hosts && printf done`;
    const child = await this.exec(toolCommand('sh', '-c', script, 'sh', ...lines));
    child.stderr.resume();
    if ((await this.pod.guard(text(child.stdout))) === 'done') return;
    throw brokenError('pod_failed', "the services' names could not be added to the pod's /etc/hosts", 'Run again.');
  }

  async exec(argv: string[], stdin?: Command['stdin']): Promise<Exec> {
    const reason = this.#end()?.reason;
    if (reason === undefined) return this.pod.exec({ container: 'sandbox', argv, stdin });
    const hint = 'If its memory ran out, raise memory under [sandbox]. On such a node, that ends all of a container.';
    const code = reason === 'OOMKilled' ? 'container_broken' : 'pod_failed';
    throw brokenError(code, `the pod's container has ended (${reason}), and what root wrote is lost`, hint);
  }

  /** Runs nothing until the helper has seen that the network is closed. */
  async start(command: Command, leavesProcesses: boolean): Promise<Process> {
    const mark = randomBytes(12).toString('hex');
    const env = { ...this.#imageEnv, ...command.env };
    const number = ++this.#commands;
    const { script, receipt } = commandFiles(number);
    const text = Buffer.from(commandScript({ ...command, env }, { mark, leavesProcesses, receipt }));
    await Promise.all([this.#requireClosedNetwork(), this.call('writeCommand', number, [text])]);
    const { stdin } = command;
    const child = await this.exec(toolCommand('sh', script), stdin);
    // An exec's stream opens before its process exists, and a kill would miss it then. So wait for the script's first byte.
    await this.pod.guard(once(child.stdout, 'readable'));
    child.stdout.read(1);
    const stdout = child.stdout.pipe(new MarkedOutput(mark));
    const stderr = stdin === 'terminal' ? undefined : child.stderr.pipe(new MarkedOutput(mark));
    const marked = Promise.all([stdout.exitCode, stderr?.exitCode]).then(([code]) => code);
    let stopping: Promise<boolean> | undefined;
    const stop = (): Promise<boolean> => (stopping ??= this.stop());

    const awaitExit = async (): Promise<Exit> => {
      const said = await marked;
      await this.call('endCommand', number);
      // An exit code that gets lost is reported as 0.
      const code = leavesProcesses && said !== undefined ? said : (await child.exitCode) || (said ?? 0);
      if (said === undefined && code === 0) this.pod.lose('the output was cut short');
      return { code, outOfMemory: leavesProcesses && code !== KILLED && !stopping ? false : await stop() };
    };
    return {
      stdin: child.stdin,
      stdout,
      stderr: stderr ?? Readable.from([]),
      exited: inBackground(this.pod.guard(awaitExit())),
      kill: () => stop().then(ignore),
      resize: async (columns, rows) => child.resize(columns, rows),
      countPids: async () => undefined,
    };
  }

  /** Kills every process, and tells whether the memory limit has killed one since the last time. */
  async stop(): Promise<boolean> {
    const timer = setTimeout(() => this.pod.lose('it did not confirm that its processes were killed'), KILL_MS);
    try {
      const earlier = this.#memoryKills;
      const count = await this.call('kill');
      if (count === null) return await this.#endedOutOfMemory();
      this.#memoryKills = count;
      return count > earlier;
    } finally {
      clearTimeout(timer);
    }
  }

  /** With cgroup v2, the memory limit kills the whole container. So does an eviction, which the status also tells. */
  async #endedOutOfMemory(): Promise<boolean> {
    await this.pod.until(() => this.#end());
    return this.#end()?.reason === 'OOMKilled';
  }

  #end(): { reason?: string } | undefined {
    return containerStatus(this.pod.state, 'sandbox')?.state?.terminated;
  }

  async #requireClosedNetwork(): Promise<void> {
    const server = await this.call('openServer');
    if (!server) return;
    const namespace = this.pod.state.metadata?.namespace;
    throw brokenError(
      'network_open',
      `the network policy dogfood-no-network does not close the network in the namespace ${namespace}: a pod reached ${server}`,
      'Apply docker/kubernetes/dogfood.yaml there. The network plugin must enforce policies, and no other policy may open this one.',
    );
  }
}
