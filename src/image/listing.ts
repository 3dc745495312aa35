import { accessSync, constants, existsSync, realpathSync, type Stats } from 'node:fs';
import { relative } from 'node:path';
import { errnoOf } from '../core/errors.js';
import { isWithin, osPath } from '../core/names.js';
import { Pace } from '../core/pace.js';
import { parentOf } from '../workspace/tree.js';
import { type Visit, walk } from '../workspace/walk.js';
import type { Layout } from './layout.js';
import type { ImageRequest } from './request.js';

/** What a context holds, as its folders tell: by path, each folder followed by what is in it. */
export type Listing = Map<string, Stats>;

const ANSWERS = /(^|\/)(hidden|solution)$/;

/** The one way in which our context differs from that of `docker build`. */
function isKeptOut(context: string, excluded: string[], path: string): boolean {
  return (
    excluded.includes(path) ||
    path === '.dogfood' ||
    path.endsWith('/.dogfood') ||
    (ANSWERS.test(path) && existsSync(osPath(`${context}/${parentOf(path)}/fixture.toml`)))
  );
}

/** A folder that cannot be listed stays in the listing, and is reported if the build could read it. */
function enterIfAllowed(context: string, { path, enter }: Visit): void {
  try {
    accessSync(osPath(`${context}/${path}`), constants.X_OK);
    enter();
  } catch (error) {
    if (!['EACCES', 'ENOENT'].includes(errnoOf(error) ?? '')) throw error;
  }
}

/** Lists the part of the context whose top-level names `wanted` accepts. It opens no file. */
export async function listContext(
  { context, rules }: Layout,
  { exclude, signal }: ImageRequest,
  wanted: (name: string) => boolean,
): Promise<Listing> {
  const excluded = exclude.map((path) => relative(context, existsSync(path) ? realpathSync(path) : path));
  const pace = new Pace(signal);
  const listing: Listing = new Map();
  /** Folders that count only if something in them does. */
  const searched: Listing = new Map();
  const add = (path: string, stats: Stats): void => {
    const parent = searched.size > 0 && searched.get(parentOf(path));
    if (parent && searched.delete(parentOf(path))) add(parentOf(path), parent);
    listing.set(path, stats);
  };
  for (const visit of walk(context)) {
    const { path, stats } = visit;
    const isFolder = stats.isDirectory();
    if (pace.due) await pace.rest();
    if ((!path.includes('/') && !wanted(path)) || (!stats.isFile() && isKeptOut(context, excluded, path))) continue;
    const isIgnored = rules.ignores(path);
    // The first run may make the folders above the runs folder, and that must not make its image stale.
    const leadsToRuns = isFolder && excluded.some((below) => isWithin(path, below));
    if (!isIgnored && !leadsToRuns) add(path, stats);
    else if (isFolder && (!isIgnored || rules.mayKeepBelow(path))) searched.set(path, stats);
    else continue;
    if (isFolder) enterIfAllowed(context, visit);
  }
  return listing;
}
