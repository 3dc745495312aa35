import { ignore, withScope } from '../../core/async/scope.js';
import { digestOf } from '../../core/digest.js';
import { DiskCache, remembered } from '../../core/disk/cache.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Invocation } from '../../record/run/plan.js';
import type { CachedFolder, Session } from '../../sandbox/types.js';
import { CERTIFICATES, type MovedStart, moveStart } from './command.js';
import { type CopyRequest, SubjectCopy } from './copies.js';
import { MOUNT } from './paths.js';

const BASH = ['/bin/bash', '/usr/bin/bash', '/usr/local/bin/bash'];
const REMEMBERED_IMAGES = 2000;

export interface MoveRequest extends CopyRequest {
  environment: ImageInfo;
  invocation: Invocation;
  project: string;
}

/** What a sandbox of the environment's image needs in order to run the subject. */
export interface MovedSubject {
  invocation: Invocation;
  cached: CachedFolder;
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

/** The image is read only if its inventory or its copy is not cached, and then once for both. A warm run loads neither. */
function copySubject(request: MoveRequest): Promise<{ moved: MovedStart; cached: CachedFolder }> {
  const { session, subject, invocation, project, cacheFolder, signal } = request;
  const { command, continue_command, env } = invocation;
  const start = { command, continue_command, env };
  return withScope(async (scope) => {
    const copy = new SubjectCopy(scope, request);
    const { key, content, change } = copy;
    const id = await session.cacheFolder({ key, project, image: subject, content, change, signal });
    const starts = new DiskCache<MovedStart>(cacheFolder, 'moved-start');
    const moved = await remembered(starts, digestOf([key, start]), async () =>
      moveStart(start, subject, await copy.inventory()),
    );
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
