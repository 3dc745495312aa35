import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findProjectRoot } from '../config/project.js';
import type { PlaceOptions } from '../context/options.js';
import { findStore } from '../context/settings.js';
import { ownerState } from '../core/owner.js';
import { withScope } from '../core/scope.js';
import { connectEngine } from '../engine/connect.js';
import type { StorePaths } from '../evidence/store/paths.js';
import { listRuns } from '../evidence/store/runs.js';
import { pruneImages } from '../image/build/prune.js';
import { LABEL } from '../sandbox/docker/labels.js';
import { removeAll } from '../sandbox/docker/removal.js';
import { removeTree } from '../tree/remove.js';

export interface CleanOptions extends PlaceOptions {
  /** Also removes this project's old images, but none that a kept run needs. */
  images?: boolean | undefined;
  /** Also empties the cache of baselines, repositories, file digests and spare copies. */
  cache?: boolean | undefined;
  dryRun?: boolean | undefined;
}

export type Cleaned = Record<'containers' | 'volumes' | 'folders' | 'images', string[]>;

function deadScratch({ scratch }: StorePaths): string[] {
  const names = existsSync(scratch) ? readdirSync(scratch) : [];
  return names.filter((name) => ownerState(name.replace(/-\w+$/, '')) === 'dead').map((name) => join(scratch, name));
}

function neededImages(home: StorePaths): Set<string> {
  const records = listRuns(home).flatMap(({ record }) => record ?? []);
  return new Set(records.flatMap(({ provenance, rounds }) => [provenance, ...rounds].map(({ image_id }) => image_id)));
}

/** Removes what crashes left. It touches only what is ours, and whose launcher is known to be dead. */
export async function clean(options: CleanOptions = {}): Promise<Cleaned> {
  const { dryRun = false } = options;
  const home = findStore(options);
  return withScope(async (scope) => {
    const engine = connectEngine(scope);
    const ours = await engine.list(LABEL.session);
    const dead = ours.filter(({ labels }) => ownerState(labels[LABEL.owner] ?? '') === 'dead');
    const folders = [...deadScratch(home), ...(options.cache && existsSync(home.cache) ? [home.cache] : [])];
    if (!dryRun) await removeAll(engine, dead);
    for (const folder of dryRun ? [] : folders) await removeTree(folder);
    const root = findProjectRoot(options.source);
    const images = options.images ? await pruneImages(engine.images, { keep: neededImages(home), root, dryRun }) : [];
    const idsOf = (kind: string): string[] => dead.filter((one) => one.kind === kind).map(({ id }) => id);
    return { containers: idsOf('container'), volumes: idsOf('volume'), folders, images };
  });
}
