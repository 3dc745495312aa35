// Takes what a task hands over from the containers in which the subject has worked.
import { ignore, type Scope } from '../../core/async/scope.js';
import { errnoOf, messageOf } from '../../core/errors.js';
import type { ReasonCode } from '../../core/reasons.js';
import { GIB } from '../../core/text/units.js';
import type { Note } from '../../record/common.js';
import type { Artifact, CollectedArtifact, Handover } from '../../record/run/handover.js';
import type { Limits } from '../../record/run/plan.js';
import { readWhole } from '../../sandbox/races.js';
import type { Session } from '../../sandbox/types.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { scanTree } from '../../tree/scan.js';
import { EMPTY_TREE, type Entry, filterTree, type SkipReason, type Tree, treeOf } from '../../tree/tree.js';
import type { TestLog } from '../runner/log.js';
import { commandFailed, runCollectCommand } from './commands.js';
import { type ArtifactSource, download, ITEM, Room } from './download.js';
import { asFolder, replaceAt } from './trees.js';

const MOST = { bytes: 8 * GIB, entries: 500_000 };
/** What the subject can bring about, by what it left or by ending a service. The tests then go without that part. */
const SUBJECT_MAY_CAUSE: readonly unknown[] = [
  'service_failed',
  'not_collected',
  'bad_archive',
  'name_too_long',
  'engine_refused',
  'container_broken',
  'no_user',
] satisfies ReasonCode[];

export interface Uncollected {
  /** In the container. */
  path: string;
  why: string;
}

export interface Collected {
  /** Each file lies at its path in the container. */
  tree: Tree;
  artifacts: CollectedArtifact[];
  uncollected: Uncollected[];
  warnings: Note[];
}

export interface CollectorOptions {
  session: Pick<Session, 'scratch'>;
  limits: Limits;
  log: TestLog;
  signal: AbortSignal | undefined;
}

function subjectsDoing(error: unknown): string {
  if (SUBJECT_MAY_CAUSE.includes(errnoOf(error))) return messageOf(error);
  throw error;
}

/** As in Harbor: the owner can use it, no one else can write to it, and it sets no id. */
function withPlainMode(entry: Entry): Entry {
  if (entry.type === 'dir') return { ...entry, mode: 0o755 };
  return entry.type === 'file'
    ? { ...entry, mode: (entry.mode & (entry.mode & 0o100 ? 0o755 : 0o644)) | 0o600 }
    : entry;
}

/** The files as they are kept. */
export function readable(files: Tree): { tree: Tree; uncollected: Uncollected[] } {
  const uncollected: Uncollected[] = [];
  const kept = filterTree(files, (path, entry) => {
    if (entry.type === 'skipped') uncollected.push({ path: `/${path}`, why: SKIP_REASONS[entry.why] });
    return entry.type !== 'skipped';
  });
  return { tree: new Map(Array.from(kept, ([path, entry]) => [path, withPlainMode(entry)])), uncollected };
}

/** Gathers one round's files. What it returns can be read until the scope closes. */
export class Collector {
  readonly #scope: Scope;
  readonly #handover: Handover;
  readonly #options: CollectorOptions;
  readonly #room: Room;
  readonly #result: Omit<Collected, 'tree'> = { artifacts: [], uncollected: [], warnings: [] };
  /** A later part replaces what an earlier one has at its path. */
  readonly #parts: { path: string; files: Tree }[] = [];

  constructor(scope: Scope, handover: Handover, options: CollectorOptions) {
    this.#scope = scope;
    this.#handover = handover;
    this.#options = options;
    this.#room = new Room({ ...MOST, bytes: Math.min(MOST.bytes, options.limits.max_workspace ?? Infinity) });
  }

  get result(): Collected {
    const tree = this.#parts.reduce((all, { path, files }) => replaceAt(all, path, files), EMPTY_TREE);
    return { ...this.#result, tree };
  }

  /** Runs the commands of one container, and then takes its artifacts. With no `service`, it is the subject's. */
  async takeFrom(container: ArtifactSource, service?: string): Promise<void> {
    const { collect, artifacts } = this.#handover;
    for (const command of collect.filter((one) => one.service === service)) {
      const failed = (error: unknown): Note[] => [commandFailed(command, `did not start: ${subjectsDoing(error)}`)];
      this.#result.warnings.push(...(await runCollectCommand(container, command, this.#options).catch(failed)));
    }
    for (const artifact of artifacts.filter((one) => one.service === service)) {
      const status = await this.#take(container, artifact).catch((error) => {
        this.#result.uncollected.push({ path: artifact.source, why: subjectsDoing(error) });
        return 'failed' as const;
      });
      this.#result.artifacts.push({ source: artifact.source, service, status });
    }
  }

  /** Adds a folder of the container that is on the host already. An artifact that was named wins over it. */
  async addFolder(path: string, host: string): Promise<void> {
    this.#parts.unshift({ path, files: this.#readable(asFolder(path, await scanTree(host, { onLocked: ignore }))) });
  }

  noteSkipped(folder: string, skipped: Iterable<readonly [string, SkipReason]>): void {
    for (const [path, why] of skipped) {
      this.#result.uncollected.push({ path: `${folder}/${path}`, why: SKIP_REASONS[why] });
    }
  }

  async #take(container: ArtifactSource, artifact: Artifact): Promise<CollectedArtifact['status']> {
    const { session, signal } = this.#options;
    const { to, skipped } = await readWhole(async () => {
      const to = session.scratch.newFolder();
      this.#scope.defer(() => session.scratch.discard(to));
      return { to, skipped: await download(container, artifact, { to, room: this.#room, signal }) };
    });
    if (!skipped) return 'missing';
    const inPlace = <T>([path, value]: [string, T]): [string, T] => [
      artifact.source.slice(1) + path.slice(ITEM.length),
      value,
    ];
    this.noteSkipped('', Array.from(skipped, inPlace));
    // The archive is not read past such a file, and half a folder would mislead the tests.
    if ([...skipped.values()].includes('oversized')) return 'failed';
    const arrived = await scanTree(to, { readAll: true, onLocked: ignore, signal });
    const files = this.#readable(treeOf(Array.from(arrived, inPlace)));
    this.#parts.push({ path: artifact.source, files });
    return files.size > 0 ? 'kept' : 'failed';
  }

  #readable(files: Tree): Tree {
    const { tree, uncollected } = readable(files);
    this.#result.uncollected.push(...uncollected);
    return tree;
  }
}
