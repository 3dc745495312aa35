import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type SnapshotName, Snapshots } from '../../evidence/snapshots/snapshots.js';
import type { SharedFolder } from '../../sandbox/types.js';
import { HOME, STATE, WORKSPACE } from '../../sandbox/types.js';
import { type Scrubbed, Scrubber } from '../../secrets/scrubber.js';
import { readContent } from '../../tree/content.js';
import { scanTree } from '../../tree/scan.js';
import { EMPTY_TREE, type Entry, type Tree } from '../../tree/tree.js';
import type { TestTrees } from '../../verify/verifier.js';
import { oursWithin } from '../plan/fixture-files.js';
import type { ActiveRun } from '../recorder.js';

export type FolderName = 'workspace' | 'home' | 'state';

/** A folder at one moment: as it is, and as it may be kept. The tests get the first; all else gets the second. */
export interface Capture {
  raw: Tree;
  kept: Scrubbed;
}

export function loadTestTrees(snapshots: Snapshots): TestTrees {
  const load = (name: SnapshotName): Tree | undefined => (snapshots.has(name) ? snapshots.load(name) : undefined);
  return { original: snapshots.load('round-0'), hidden: load('hidden') ?? EMPTY_TREE, solution: load('solution') };
}

/** The folders that a subject works on, and the snapshots of its workspace. */
export class Workbench {
  readonly snapshots: Snapshots;
  readonly sharedFolders: Record<FolderName, SharedFolder>;
  /** The workspace at the start and at the last checkpoint, as kept. */
  original: Tree = EMPTY_TREE;
  checkpointed: Tree = EMPTY_TREE;
  /** The workspace now. Undefined while a container may be changing it. */
  current: Capture | undefined;
  readonly #run: ActiveRun;
  readonly #scrubber: Scrubber;

  constructor(run: ActiveRun) {
    const { folder, inPlace, launcher } = run;
    this.#run = run;
    this.#scrubber = new Scrubber(launcher.setup.masker, () => launcher.session.scratch());
    this.snapshots = new Snapshots(folder);
    const hide = inPlace
      ? oursWithin(inPlace, launcher.setup.home).filter((path) => existsSync(join(inPlace, path)))
      : [];
    this.sharedFolders = {
      workspace: { host: inPlace ?? folder.path('workspace'), target: WORKSPACE, writable: true, hide },
      home: { host: folder.path('home'), target: HOME, writable: true },
      state: { host: folder.path('state'), target: STATE, writable: true },
    };
  }

  /** Stores a tree without its credentials. The raw tree that comes back no longer relies on where it was read. */
  async keep(name: SnapshotName, tree: Tree): Promise<Capture> {
    const { tree: scrubbed, found } = await this.#scrubber.scrub(tree);
    const stored = await this.snapshots.save(name, scrubbed);
    const settle = (path: string, entry: Entry): Entry => {
      if (scrubbed.get(path) === entry) return stored.get(path) ?? entry;
      return entry.type === 'file' ? { ...entry, content: readContent(entry) } : entry;
    };
    const raw = found.length === 0 ? stored : new Map(Array.from(tree, ([path, entry]) => [path, settle(path, entry)]));
    return { raw, kept: { tree: stored, found } };
  }

  /** Reads one of the folders. No container may be running on it. */
  async capture(name: FolderName): Promise<Capture> {
    const { host, hide = [] } = this.sharedFolders[name];
    const onLocked = (path: string, mode: number): void => {
      const message = `${name}/${path} had mode ${mode.toString(8).padStart(3, '0')}, and was made readable to its owner`;
      if (this.#run.record.warnings.length < 50) this.#run.warn({ code: 'mode_opened', message });
    };
    const ours = name !== 'workspace' || !this.#run.inPlace;
    const raw = await scanTree(host, { exclude: (path) => hide.includes(path), ...(ours && { onLocked }) });
    return { raw, kept: await this.#scrubber.scrub(raw) };
  }

  /** Stores the workspace as a round left it. */
  async checkpoint(round: number, { kept }: Capture): Promise<void> {
    const base = { name: `round-${round - 1}`, tree: this.checkpointed } as const;
    await this.snapshots.save(`round-${round}`, kept.tree, base);
    this.checkpointed = kept.tree;
  }
}
