// How one build of the subject differs from another, and the cheapest way to read that from the engine.

import { MIB } from '../../core/text/units.js';
import { TEMPORARY_FOLDERS } from '../../sandbox/types.js';
import { type Entry, parentOf, type Tree } from '../../tree/tree.js';
import type { Listed } from './paths.js';
import { inodeOf, type Survey, versionOf } from './survey.js';

/** What reading costs beyond the bytes, as if it were bytes. */
const COST = { request: 4 * MIB, entry: 4096 };
/** A survey enters no folder of at least this many entries that the other build has too. */
const UNOPENED = { from: 20, most: 1000 };

/** The engine or the sandbox covers these in every container, so the subject never sees what its image has there. */
const COVERED = {
  folders: new Set(['dev', 'proc', 'sys', ...TEMPORARY_FOLDERS.map((path) => path.slice(1))]),
  files:
    /^(\.dockerenv|\.dogfood|etc\/(hosts|hostname|resolv\.conf|mtab|passwd|group|gitconfig)|(usr\/)?sbin\/docker-init|run\/(podman-init|\.containerenv))$/,
};

export function isCovered(path: string): boolean {
  return COVERED.folders.has(parentOf(path)) || COVERED.files.test(path);
}

export type Known = Listed & { size?: number; version?: string; stamp?: string | undefined };

/** What is remembered of a build's files, each folder before what it holds. */
export type Inventory = ReadonlyMap<string, Known>;

export function knownOf(entry: Entry, stamp: string | undefined): Known {
  if (entry.type === 'link') return { type: 'link', target: entry.target, stamp };
  if (entry.type !== 'file') return { type: entry.type, mode: entry.mode, stamp };
  return { type: 'file', mode: entry.mode, size: entry.size, version: versionOf(entry), stamp };
}

/** For each folder, the sum over all that lies below it. */
function totals(inventory: Inventory, weigh: (known: Known) => number): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [path, known] of [...inventory].reverse()) {
    const parent = parentOf(path);
    sums.set(parent, (sums.get(parent) ?? 0) + (sums.get(path) ?? 0) + weigh(known));
  }
  return sums;
}

/** The inodes of the largest folders, which a survey of a later build need not enter. */
export function largeFolders(inventory: Inventory): Set<string> {
  const large = [...totals(inventory, () => 1)].filter(([, count]) => count >= UNOPENED.from);
  const stamps = large.sort(([, a], [, b]) => b - a).flatMap(([path]) => inventory.get(path)?.stamp ?? []);
  return new Set(stamps.slice(0, UNOPENED.most).map(inodeOf));
}

export interface Reading {
  /** The files, links and whole folders that the base does not have, or may not. */
  changed: string[];
  /** The paths to ask the engine for. Each of `changed` lies in one. */
  requests: string[];
  /** As a share of the cost of reading the whole image. */
  share: number;
}

function isSame(base: Inventory, survey: Survey, path: string): boolean {
  const [now, before] = [survey.get(path), base.get(path)];
  return (['stamp', 'version'] as const).some((sign) => now?.[sign] !== undefined && now[sign] === before?.[sign]);
}

/** A folder is read whole where that is cheaper than asking for each of the changes in it. */
export function planReading(base: Inventory, survey: Survey): Reading {
  const below = totals(base, ({ size = 0 }) => size + COST.entry);
  const changed: string[] = [];
  const folders = new Map<string, { whole: number; requests: string[]; cost: number }>();
  for (const [path, { type, size, isListed }] of [...survey].reverse()) {
    if (isCovered(path) || COVERED.folders.has(path) || type === 'special') continue;
    const inside = folders.get(path) ?? { whole: 0, requests: [], cost: 0 };
    const whole = COST.entry + (type !== 'dir' ? size : isListed ? inside.whole : (below.get(path) ?? 0));
    const mustRead = !isListed && !isSame(base, survey, path);
    if (mustRead) changed.push(path);
    // A request cannot name a path that is not UTF-8.
    const asOne = path.isWellFormed() ? COST.request + whole : Infinity;
    const { requests, cost } = mustRead || asOne < inside.cost ? { requests: [path], cost: asOne } : inside;
    const parent = folders.get(parentOf(path)) ?? { whole: 0, requests: [], cost: 0 };
    folders.set(parentOf(path), parent);
    parent.whole += whole;
    parent.cost += cost;
    for (const request of requests) parent.requests.push(request);
  }
  const { requests = [], cost = Infinity, whole = 1 } = folders.get('') ?? {};
  return { changed, requests, share: cost / whole };
}

export interface Difference {
  /** Of the later build. */
  inventory: Inventory;
  /** Its new and changed entries. */
  written: Tree;
  /** All that the base has and it has not. */
  removed: string[];
}

/** `read` has what the engine gave for the requests. */
export function differenceOf(base: Inventory, survey: Survey, { changed }: Reading, read: Tree): Difference {
  const written = new Map<string, Entry>();
  const replaced = new Set(changed);
  for (const [path, { isListed }] of survey) {
    if (isListed && !isSame(base, survey, path)) written.set(path, { type: 'dir', mode: 0o755 });
  }
  for (const [path, entry] of read) {
    if (isCovered(path) || !(replaced.has(path) || replaced.has(parentOf(path)))) continue;
    replaced.add(path);
    written.set(path, entry);
  }

  const inventory = new Map<string, Known>();
  const removed: string[] = [];
  const gone = new Set<string>();
  for (const [path, known] of base) {
    const parent = parentOf(path);
    const isListed = parent === '' || survey.get(parent)?.isListed;
    const isLost = isListed && (survey.get(path)?.type ?? 'special') === 'special';
    if (gone.has(parent) || replaced.has(path) || isLost) gone.add(path);
    if (gone.has(path) && !written.has(path)) removed.push(path);
    else inventory.set(path, known);
  }
  for (const [path, entry] of written) {
    const known = knownOf(entry, survey.get(path)?.stamp);
    inventory.set(path, known);
    // A layer that was built again has mostly the files that it had before.
    if (known.version && known.version === base.get(path)?.version) written.delete(path);
  }
  return { inventory, written, removed };
}

/** Of the paths that were removed, those whose folders stay. */
export function outermost({ removed, inventory }: Difference): string[] {
  return removed.filter((path) => parentOf(path) === '' || inventory.get(parentOf(path))?.type === 'dir');
}
