import { randomBytes } from 'node:crypto';
import { addAbortSignal, Readable } from 'node:stream';
import { ignore, type Scope, withScope } from '../../core/async/scope.js';
import { sha256 } from '../../core/digest.js';
import { currentOwner, ownerState } from '../../core/host/owner.js';
import type { Container, Engine, Mount, Resource } from '../../engine/types.js';
import { packTar } from '../../tree/tar/pack.js';
import { nestTree } from '../../tree/tree.js';
import { LABEL } from '../labels.js';
import { CACHED_FOR_A_PROJECT, type CachePruning, type CacheRequest } from '../types.js';

// A volume can be neither renamed nor relabelled. So each is filled under a name of its own, and only then does an
// empty second volume, named for the key, point to it. Of two launchers that race, the engine lets one make that.

const UPLOAD_FOLDER = '/cached';

/** Creates a container that never starts, and that lasts as long as the scope. */
export type IdleContainer = (scope: Scope, image: CacheRequest['image'], mounts: Mount[]) => Promise<Container>;

function pointerName(key: string): string {
  return `dogfood-cache-${sha256(key).slice(0, 24)}`;
}

async function findFilled(engine: Engine, key: string): Promise<string | undefined> {
  const id = (await engine.volumes.find(pointerName(key)))?.[LABEL.filled];
  if (id === undefined || (await engine.volumes.find(id))?.[LABEL.cache]) return id;
  // Somebody pruned the volume, and left its pointer.
  await engine.volumes.removeIfUnused(pointerName(key));
  return undefined;
}

async function fill(engine: Engine, idle: IdleContainer, request: CacheRequest): Promise<string> {
  const { key, project, image, signal = new AbortController().signal } = request;
  const tree = await request.content();
  const id = `${pointerName(key)}-${randomBytes(4).toString('hex')}`;
  const labels = { [LABEL.cache]: sha256(project), [LABEL.owner]: currentOwner(), [LABEL.made]: String(Date.now()) };
  await engine.volumes.create(id, labels);
  try {
    await withScope(async (scope) => {
      const mount: Mount = { type: 'volume', source: id, target: UPLOAD_FOLDER, writable: true, seeded: false };
      const uploader = await idle(scope, image, [mount]);
      await uploader.upload(UPLOAD_FOLDER, (name) =>
        addAbortSignal(signal, Readable.from(packTar(nestTree(name, tree), { uid: 0, gid: 0 }))),
      );
    });
  } catch (error) {
    await engine.volumes.removeIfUnused(id).catch(ignore);
    throw error;
  }
  const winner = (await engine.volumes.create(pointerName(key), { ...labels, [LABEL.filled]: id }))[LABEL.filled] ?? id;
  if (winner !== id) await engine.volumes.removeIfUnused(id);
  return winner;
}

export async function pruneCachedFolders(
  engine: Engine,
  { project, keep, dryRun = false }: CachePruning,
): Promise<string[]> {
  const all = (await engine.list(LABEL.cache)).filter(({ kind }) => kind === 'volume');
  const pointerTo = (id: string): Resource | undefined => all.find(({ labels }) => labels[LABEL.filled] === id);
  const folders = all.filter(({ labels }) => !labels[LABEL.filled]);
  const abandoned = folders.filter(
    ({ id, labels }) => !pointerTo(id) && ownerState(labels[LABEL.owner] ?? '') === 'dead',
  );
  const old = folders
    .filter(({ id, labels }) => pointerTo(id) && labels[LABEL.cache] === sha256(project))
    .sort((a, b) => Number(b.labels[LABEL.made]) - Number(a.labels[LABEL.made]))
    .slice(keep);
  const removed: string[] = [];
  for (const { id } of [...abandoned, ...old]) {
    if (!dryRun && !(await engine.volumes.removeIfUnused(id))) continue;
    const pointer = pointerTo(id);
    if (pointer && !dryRun) await engine.volumes.removeIfUnused(pointer.id);
    removed.push(id);
  }
  return removed;
}

/** The name of a volume that holds all of the request's content. */
export async function cacheFolder(engine: Engine, idle: IdleContainer, request: CacheRequest): Promise<string> {
  const found = await findFilled(engine, request.key);
  if (found) return found;
  await pruneCachedFolders(engine, { project: request.project, keep: CACHED_FOR_A_PROJECT - 1 });
  return fill(engine, idle, request);
}
