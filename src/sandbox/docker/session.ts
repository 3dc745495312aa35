import { randomBytes } from 'node:crypto';
import { mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { dir } from 'tmp-promise';
import { brokenError, errnoOf, usageError } from '../../core/errors.js';
import { currentOwner } from '../../core/owner.js';
import { ignore, type Scope } from '../../core/scope.js';
import { isLocal } from '../../engine/endpoint.js';
import type { ContainerSpec, Engine, Resource } from '../../engine/types.js';
import { removeTree } from '../../tree/remove.js';
import type { User } from '../../tree/write.js';
import type { Sandbox, SandboxSpec } from '../types.js';
import { harden, identityFiles, sandboxUser, unapplied } from './container-spec.js';
import { LABEL } from './labels.js';
import { startReaper } from './reaper.js';
import { removeAll } from './removal.js';
import { bindTransport } from './transport/bind.js';
import { copyTransport } from './transport/copy.js';
import type { TransportContext } from './transport/types.js';

export interface SessionOptions {
  /** Where scratch folders go. It lies beside the runs, so that an engine which sees those sees these. */
  scratchRoot: string;
  transport: 'auto' | 'bind' | 'copy';
}

/** Owns every container, volume and scratch folder of one command, and sees that none outlives it. */
export class Session {
  readonly engine: Engine;
  /** Who the containers run as. */
  readonly user: User;
  /** Who must be given the files that we write for a container, when that is not us. */
  readonly owner: User | undefined;
  readonly #labels = { [LABEL.session]: randomBytes(8).toString('hex'), [LABEL.owner]: currentOwner() };
  readonly #scratch: string;
  readonly #discards = new Set<() => Promise<void>>();
  readonly #chores = new Set<Promise<unknown>>();
  readonly #visible = new Set<string>();
  #transport: SessionOptions['transport'];
  #names = 0;
  #clean = true;

  private constructor(engine: Engine, user: User, scratch: string, transport: SessionOptions['transport']) {
    this.engine = engine;
    this.user = user;
    this.owner = process.getuid?.() === 0 ? user : undefined;
    this.#scratch = scratch;
    this.#transport = transport;
  }

  static async open(scope: Scope, engine: Engine, { scratchRoot, transport }: SessionOptions): Promise<Session> {
    const user = sandboxUser({ uid: process.getuid?.(), gid: process.getgid?.() }, await engine.info());
    mkdirSync(scratchRoot, { recursive: true });
    const { path } = await dir({ tmpdir: scratchRoot, template: `${currentOwner()}-XXXXXX`, keep: true });
    const session = new Session(engine, user, path, transport);
    const reaper = startReaper({ endpoint: engine.endpoint, session: session.#labels[LABEL.session], scratch: path });
    scope.defer(async () => reaper.release(await session.#close()));
    return session;
  }

  /** A new empty folder. It goes with the session, or earlier through `dispose`. */
  scratch(): string {
    const folder = join(this.#scratch, String(++this.#names));
    mkdirSync(folder);
    return folder;
  }

  /** Removes a scratch folder in the background, once the requests to the engine have gone out. */
  dispose(folder: string): void {
    this.#track(setImmediate(folder).then(removeTree));
  }

  /** Creates a hardened container, and refuses it if the engine did not apply every setting. */
  create(spec: SandboxSpec): Promise<Sandbox> {
    const box = this.#create(spec);
    this.#track(box.catch(ignore));
    return box;
  }

  async #create(spec: SandboxSpec): Promise<Sandbox> {
    const obstacle = await this.#obstacleToBinding(spec);
    if (obstacle && this.#transport === 'bind') {
      throw usageError('cannot_bind', `transport = "bind" cannot work: ${obstacle}`, 'Use "auto" or "copy".');
    }
    if (obstacle || this.#transport === 'copy') return this.#createWith('copy', spec);
    try {
      return await this.#createWith('bind', spec);
    } catch (error) {
      if (errnoOf(error) !== 'folder_not_visible' || this.#transport === 'bind') throw error;
      this.#transport = 'copy';
      return this.#createWith('copy', spec);
    }
  }

  async #obstacleToBinding({ sharedFolders = [] }: SandboxSpec): Promise<string | undefined> {
    const { rootless, selinux } = await this.engine.info();
    if (rootless) return 'the engine maps user ids, so the container could not write to your folders';
    // These two are only likely obstacles, which a user who asks for "bind" may have dealt with.
    if (this.#transport !== 'bind' && (selinux || !isLocal(this.engine.endpoint))) return 'a remote or labelled engine';
    const foreign =
      this.owner && sharedFolders.find(({ host, writable }) => writable && statSync(host).uid !== this.user.uid);
    return foreign && `${foreign.host} does not belong to the container's user`;
  }

  async #createWith(transport: Sandbox['transport'], spec: SandboxSpec): Promise<Sandbox> {
    const made: Pick<Resource, 'kind' | 'id'>[] = [];
    const folders: string[] = [];
    let removal: Promise<void> | undefined;
    const discard = (): Promise<void> => {
      this.#discards.delete(discard);
      removal ??= this.#track(this.#remove(made, folders));
      return removal;
    };
    this.#discards.add(discard);
    const labels = { ...this.#labels, [LABEL.role]: spec.role };
    let asked: ContainerSpec | undefined;
    const site: TransportContext = {
      user: this.user,
      visible: this.#visible,
      sharedFolders: spec.sharedFolders ?? [],
      files: { ...identityFiles(this.user, spec), ...spec.files },
      scratch: () => {
        const folder = this.scratch();
        folders.push(folder);
        return folder;
      },
      nameVolume: () => {
        const id = `dogfood-${this.#labels[LABEL.session]}-${++this.#names}`;
        made.push({ kind: 'volume', id });
        return id;
      },
      create: async (mounts, adjust = (same) => same) => {
        asked = adjust(harden(spec, { user: this.user, labels, mounts, nameVolume: site.nameVolume }));
        const container = await this.engine.create(asked).catch((error) => {
          // It may have been made all the same, and only the reaper could find it.
          if (errnoOf(error) === 'engine_unreachable') this.#clean = false;
          throw error;
        });
        made.push({ kind: 'container', id: container.id });
        return container;
      },
    };
    try {
      const { container, ...transfer } = await { bind: bindTransport, copy: copyTransport }[transport](site);
      const isolation = await container.isolation();
      if (asked) refuseLoosened(unapplied(asked, isolation));
      return { ...transfer, id: container.id, isolation, transport, start: () => container.start(), discard };
    } catch (error) {
      void discard();
      throw error;
    }
  }

  async #remove(made: Pick<Resource, 'kind' | 'id'>[], folders: string[]): Promise<void> {
    await removeAll(this.engine, made);
    for (const folder of folders) await removeTree(folder);
  }

  /** A chore that fails is left to the reaper. */
  #track(work: Promise<unknown>): Promise<void> {
    const chore: Promise<void> = work
      .then(ignore, () => {
        this.#clean = false;
      })
      .finally(() => this.#chores.delete(chore));
    this.#chores.add(chore);
    return chore;
  }

  async #close(): Promise<boolean> {
    while (this.#chores.size > 0 || this.#discards.size > 0) {
      await Promise.all(this.#chores);
      for (const discard of this.#discards) void discard();
    }
    await this.#track(removeTree(this.#scratch));
    return this.#clean;
  }
}

function refuseLoosened(settings: string[]): void {
  if (settings.length === 0) return;
  const message = `the engine did not apply ${settings.join(', ')}, and dogfood does not run with less`;
  throw brokenError('isolation_not_applied', message, 'Run `dogfood doctor` to see what this engine lacks.');
}
