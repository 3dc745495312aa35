import { Readable } from 'node:stream';
import type Dockerode from 'dockerode';
import { ignore, inBackground } from '../../core/async/scope.js';
import { brokenError } from '../../core/errors.js';
import type { Command, Exit, Process } from '../../core/host/process.js';
import type { Isolation } from '../../record/run/isolation.js';
import type { Container, EngineInfo, Exec } from '../types.js';
import { type Client, noDeadline, unlessMissing } from './api/client.js';
import { demultiplex } from './api/demux.js';
import { execIn } from './exec.js';
import { Interference, STOPPED } from './interference.js';
import { isolationOf } from './settings.js';

/** The kind of a change, as the engine numbers it. */
const DELETED = 2;

function containerLost(cause: string): Error {
  const hint = 'Check that nothing else stops or removes containers on this engine, and run again.';
  return brokenError('container_lost', `${cause} while it ran`, hint);
}

export class DockerContainer implements Container {
  readonly id: string;
  readonly #client: Client;
  readonly #container: Dockerode.Container;
  readonly #info: EngineInfo;
  readonly #stdin: 'closed' | 'open' | 'terminal';
  #interference: Interference | undefined;

  constructor(client: Client, info: EngineInfo, id: string, stdin: 'closed' | 'open' | 'terminal') {
    this.#client = client;
    this.#container = client.docker.getContainer(id);
    this.#info = info;
    this.id = id;
    this.#stdin = stdin;
  }

  async isolation(): Promise<Isolation> {
    return isolationOf(await this.#container.inspect(), this.#info);
  }

  async start(): Promise<Process> {
    // Attach first, or early output is lost.
    const query = { stream: true, stdin: this.#stdin !== 'closed', stdout: true, stderr: true };
    const link = await this.#client.hijack(`/containers/${this.id}/attach`, query);
    // A broken link ends the outputs, and `exited` says whether the engine is gone.
    link.on('error', ignore);
    link.allowHalfOpen = false;
    const outputs = this.#stdin === 'terminal' ? { stdout: link, stderr: Readable.from([]) } : demultiplex(link);
    await this.#container.start();
    const interference = new Interference(this.#client, this.id, this.#interference?.endedAt);
    this.#interference = interference;
    const kills: Promise<boolean>[] = [];
    return {
      ...outputs,
      stdin: link,
      exited: inBackground(this.#awaitExit(interference, kills).finally(() => interference.close())),
      kill: async () => {
        const kill = this.#kill();
        kills.push(kill);
        await kill;
      },
      resize: (w, h) => this.#container.resize({ w, h }).then(ignore, ignore),
      countPids: () => this.#countPids().catch(ignore),
    };
  }

  async isRunning(): Promise<boolean> {
    return (await this.#container.inspect()).State.Running;
  }

  exec(command: Command): Promise<Exec> {
    return execIn(this.#client, this.id, command);
  }

  async changedPaths(): ReturnType<Container['changedPaths']> {
    const request = { method: 'GET', path: `/containers/${this.id}/changes`, abortSignal: noDeadline() };
    const all = (await this.#client.request<{ Path: string; Kind: number }[] | null>(request)) ?? [];
    const paths = (deleted: boolean): string[] =>
      all.filter(({ Kind }) => (Kind === DELETED) === deleted).map(({ Path }) => Path);
    return { changed: paths(false), deleted: paths(true) };
  }

  async writtenSize(): Promise<number> {
    const request = { method: 'GET', path: `/containers/${this.id}/json?`, options: { size: true } };
    return (await this.#client.request<{ SizeRw?: number }>(request)).SizeRw ?? 0;
  }

  async exists(path: string): Promise<boolean> {
    const reply: Readable | undefined = await unlessMissing(this.#container.infoArchive({ path }));
    // An unread reply would hold its connection.
    reply?.resume();
    return reply !== undefined;
  }

  async upload(folder: string, pack: (name: string) => Readable): Promise<void> {
    // From above, Podman misses the volume. From within, Docker keeps the folder root's and refuses a link to `..`.
    const [path, name] = this.#info.name === 'podman' ? [folder, '.'] : ['/', folder.slice(1)];
    await this.#container.putArchive(pack(name), { path });
  }

  download(path: string): Promise<Readable> {
    return this.#container.getArchive({ path }) as Promise<Readable>;
  }

  /** `kills` are our own, each of which says whether the engine sent its signal. */
  async #awaitExit(interference: Interference, kills: Promise<boolean>[]): Promise<Exit> {
    await Promise.race([this.#container.wait({ abortSignal: noDeadline() }), interference.restart()]);
    const { Running, ExitCode, OOMKilled } = await this.#state();
    const exit = { code: ExitCode, outOfMemory: OOMKilled ?? false };
    const ownKills = (await Promise.all(kills)).filter(Boolean).length;
    const cause =
      ownKills === 0 && (await this.#stoppedByUser()) ? STOPPED : await interference.describe(exit, ownKills);
    if (cause) throw containerLost(cause);
    return Running ? this.#awaitExit(interference, kills) : exit;
  }

  /** Podman has no event for `stop`, and tells of it only through its own API. */
  async #stoppedByUser(): Promise<boolean> {
    if (this.#info.name !== 'podman') return false;
    const request = { method: 'GET', path: `/v4.0.0/libpod/containers/${this.id}/json` };
    const found = await unlessMissing(this.#client.request<{ State: { StoppedByUser?: boolean } }>(request));
    return found?.State.StoppedByUser === true;
  }

  async #state(): Promise<Dockerode.ContainerInspectInfo['State']> {
    const State = (await unlessMissing(this.#container.inspect()))?.State;
    if (!State || State.Status === 'removing') throw containerLost('the container was removed');
    return State;
  }

  async #kill(): Promise<boolean> {
    try {
      await this.#container.kill();
      return true;
    } catch (error) {
      // Engines refuse to kill what has already exited, each in its own way.
      if ((await unlessMissing(this.#container.inspect()))?.State.Running) throw error;
      return false;
    }
  }

  async #countPids(): Promise<number | undefined> {
    return (await this.#container.stats({ stream: false, 'one-shot': true })).pids_stats?.current;
  }
}
