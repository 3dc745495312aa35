import { join } from 'node:path';
import { ignore, type Scope, withScope } from '../../core/async/scope.js';
import { digestOf } from '../../core/digest.js';
import { DiskCache, remembered } from '../../core/disk/cache.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Invocation } from '../../record/run/plan.js';
import type { CachedFolder, Session } from '../../sandbox/types.js';
import { spoolTar } from '../../tree/tar/spool.js';
import type { Tree } from '../../tree/tree.js';
import { CERTIFICATES, type MovedStart, moveStart } from './command.js';
import { type Listed, MOUNT } from './paths.js';
import { RELOCATION_VERSION, relocate } from './relocate.js';

const BASH = ['/bin/bash', '/usr/bin/bash', '/usr/local/bin/bash'];
const REMEMBERED_IMAGES = 2000;
const REMEMBERED_LISTINGS = 4;

export interface MoveRequest {
  session: Session;
  subject: ImageInfo;
  environment: ImageInfo;
  invocation: Invocation;
  project: string;
  cacheFolder: string;
  onProgress?: ((line: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** What a sandbox of the environment's image needs in order to run the subject. */
export interface MovedSubject {
  invocation: Invocation;
  cached: CachedFolder;
}

async function readFiles(scope: Scope, { session, subject, onProgress, signal }: MoveRequest): Promise<Tree> {
  onProgress?.("reading the subject's files, for use in environments (once for each build)");
  const folder = session.scratch.newFolder();
  scope.defer(() => session.scratch.discard(folder));
  const archive = await (await session.readImage(scope, subject)).archive('/', signal);
  scope.defer(() => void archive.destroy());
  return spoolTar(archive, join(folder, 'contents'));
}

function listingOf(tree: Tree): [string, Listed][] {
  return Array.from(tree, ([path, entry]) => [
    path,
    entry.type === 'link' ? entry : { type: entry.type, mode: entry.mode },
  ]);
}

type Provided = Record<keyof MovedStart['spare'], boolean>;

function findProvided({ session, environment, cacheFolder }: MoveRequest): Promise<Provided> {
  return remembered(new DiskCache<Provided>(cacheFolder, 'provided', REMEMBERED_IMAGES), environment.contents, () =>
    withScope(async (scope) => {
      const files = await session.readImage(scope, environment);
      const bash = (await Promise.all(BASH.map((path) => files.has(path)))).includes(true);
      return { bash, certificates: await files.has(CERTIFICATES) };
    }),
  );
}

/** The environment's variables beat those of the subject's image, and `[subject] env` beats both. */
function variablesFor(
  { start, imageEnv, spare }: MovedStart,
  provided: Provided,
  environment: ImageInfo,
): Invocation['env'] {
  const offered = {
    ...imageEnv,
    ...(spare.bash && !provided.bash && { SHELL: spare.bash }),
    ...(spare.certificates && !provided.certificates && { SSL_CERT_FILE: spare.certificates }),
  };
  const unset = Object.entries(offered).filter(([name]) => !Object.hasOwn(environment.env, name));
  return { ...Object.fromEntries(unset), ...start.env };
}

/** The image is read only if its listing or its copy is not cached, and then once for both. A warm run loads neither. */
function copySubject(request: MoveRequest): Promise<{ moved: MovedStart; cached: CachedFolder }> {
  const { session, subject, invocation, project, cacheFolder, signal } = request;
  const { command, continue_command, env } = invocation;
  const start = { command, continue_command, env };
  const key = digestOf([RELOCATION_VERSION, subject.contents]);
  return withScope(async (scope) => {
    let reading: Promise<Tree> | undefined;
    const files = (): Promise<Tree> => (reading ??= readFiles(scope, request));
    const starts = new DiskCache<MovedStart>(cacheFolder, 'moved-start');
    const listings = new DiskCache<[string, Listed][]>(cacheFolder, 'listing', REMEMBERED_LISTINGS);
    const listing = (): Promise<[string, Listed][]> => remembered(listings, key, () => files().then(listingOf));
    const content = async (): Promise<Tree> => relocate(await files(), subject.env, signal);
    const moved = await remembered(starts, digestOf([key, start]), async () =>
      moveStart(start, subject, await listing()),
    );
    const id = await session.cacheFolder({ key, project, image: subject, content, signal });
    return { moved, cached: { id, target: MOUNT } };
  });
}

/** Trials that start together take turns, so that the first fills the caches for the rest. */
const turns = new WeakMap<Session, Promise<unknown>>();

/** Makes the subject ready to run in an environment. One copy of its files serves every environment. */
export async function moveSubject(request: MoveRequest): Promise<MovedSubject> {
  const copying = Promise.resolve(turns.get(request.session)).then(() => copySubject(request));
  turns.set(request.session, copying.catch(ignore));
  const [{ moved, cached }, provided] = await Promise.all([copying, findProvided(request)]);
  const env = variablesFor(moved, provided, request.environment);
  return { invocation: { ...request.invocation, ...moved.start, env }, cached };
}
