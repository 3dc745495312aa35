import { type Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type Dockerode from 'dockerode';
import { brokenError } from '../../core/errors.js';
import type { Exit, Process } from '../../core/process.js';
import { ignore, inBackground } from '../../core/scope.js';
import type { Isolation } from '../../record/isolation.js';
import type { Container, EngineInfo } from '../types.js';
import { type Call, type Client, unlessMissing } from './api/client.js';
import { demultiplex } from './api/demux.js';
import { isolationOf } from './settings.js';

export class DockerContainer implements Container {
  readonly id: string;
  readonly #client: Client;
  readonly #info: EngineInfo;
  readonly #stdin: 'closed' | 'open' | 'terminal';

  constructor(client: Client, info: EngineInfo, id: string, stdin: 'closed' | 'open' | 'terminal') {
    this.#client = client;
    this.#info = info;
    this.id = id;
    this.#stdin = stdin;
  }

  async isolation(): Promise<Isolation> {
    return isolationOf(await this.#inspect(), this.#info);
  }

  async start(): Promise<Process> {
    // Attach first, or early output is lost.
    const query = { stream: true, stdin: this.#stdin !== 'closed', stdout: true, stderr: true };
    const link = await this.#call<Duplex>('POST', 'attach', { query, reply: 'attach' });
    // A broken link ends the outputs, and `exited` says whether the engine is gone.
    link.on('error', ignore);
    link.allowHalfOpen = false;
    const outputs = this.#stdin === 'terminal' ? { stdout: link, stderr: Readable.from([]) } : demultiplex(link);
    await this.#call('POST', 'start');
    return {
      ...outputs,
      stdin: link,
      exited: inBackground(this.#awaitExit()),
      kill: () => this.#kill(),
      resize: (w, h) => this.#call('POST', 'resize', { query: { w, h } }).then(ignore, ignore),
      countPids: () => this.#countPids().catch(ignore),
    };
  }

  async exists(path: string): Promise<boolean> {
    return (await unlessMissing(this.#call('HEAD', 'archive', { query: { path } }))) !== undefined;
  }

  async upload(folder: string, pack: (name: string) => Readable): Promise<void> {
    // From above, Podman misses the volume. From within, Docker keeps the folder root's and refuses a link to `..`.
    const [path, name] = this.#info.name === 'podman' ? [folder, '.'] : ['/', folder.slice(1)];
    await this.#call('PUT', 'archive', { query: { path }, upload: pack(name) });
  }

  download(path: string): Promise<Readable> {
    return this.#call('GET', 'archive', { query: { path }, reply: 'stream' });
  }

  async #awaitExit(): Promise<Exit> {
    // As a stream, because the headers come at once and dockerode would never notice a body that is cut off.
    // The signal lifts the deadline, for the engines that send the headers last.
    const reply = await this.#call<Readable>('POST', 'wait', { reply: 'stream', signal: new AbortController().signal });
    await text(reply).catch((error) => Promise.reject(this.#client.explain(error)));
    const State = (await unlessMissing(this.#inspect()))?.State;
    if (!State || State.Status === 'removing') {
      const hint = 'Check that nothing else removes containers on this engine, and run again.';
      throw brokenError('container_lost', 'the container was removed while it ran', hint);
    }
    return State.Running ? this.#awaitExit() : { code: State.ExitCode, outOfMemory: State.OOMKilled ?? false };
  }

  async #kill(): Promise<void> {
    try {
      await this.#call('POST', 'kill');
    } catch (error) {
      // Engines refuse to kill what has already exited, each in its own way.
      if ((await unlessMissing(this.#inspect()))?.State.Running) throw error;
    }
  }

  async #countPids(): Promise<number | undefined> {
    const query = { stream: false, 'one-shot': true };
    return (await this.#call<{ pids_stats?: { current?: number } }>('GET', 'stats', { query })).pids_stats?.current;
  }

  #inspect(): Promise<Dockerode.ContainerInspectInfo> {
    return this.#call('GET', 'json');
  }

  #call<T>(method: Call['method'], action: string, rest: Omit<Call, 'method' | 'path'> = {}): Promise<T> {
    return this.#client.call({ method, path: `/containers/${this.id}/${action}`, ...rest });
  }
}
