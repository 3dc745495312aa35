import { withScope } from '../core/async/scope.js';
import { DiskCache } from '../core/disk/cache.js';
import { isWithin } from '../core/disk/names.js';
import { brokenError } from '../core/errors.js';
import type { ImageInfo } from '../engine/images.js';
import { FREE_FOLDER_RULE, isFreeFolder } from '../record/run/environment.js';
import { type Session, WORKSPACE } from '../sandbox/types.js';
import { cachedTree } from '../tree/cached.js';
import { SKIP_REASONS } from '../tree/intake.js';
import { extractTar } from '../tree/tar/extract.js';
import type { Tree } from '../tree/tree.js';

/** A workdir can be a whole checkout, so few are kept. */
const CACHE_CAPACITY = 64;

function badWorkdir(message: string): Error {
  return brokenError('bad_workdir', message, 'Change the image, or name another workdir under [environment].');
}

/** The folder in which the subject and the tests work. */
export function chooseWorkdir(image: ImageInfo, asked: string | undefined): string {
  const workdir = asked ?? (image.workdir.replace(/\/+$/, '') || WORKSPACE);
  if (!isFreeFolder(workdir)) throw badWorkdir(`its WORKDIR is ${workdir}, but a workdir ${FREE_FOLDER_RULE}`);
  // The engine would mount something else over that part of the work.
  const volume = image.volumes.find((path) => isWithin(workdir, path) && !isWithin(path, workdir));
  if (volume) throw badWorkdir(`it declares VOLUME ${volume}, inside its workdir ${workdir}`);
  return workdir;
}

function download(session: Session, image: ImageInfo, workdir: string, folder: string): Promise<void> {
  return withScope(async (scope) => {
    const files = await session.readImage(scope, image);
    if (!(await files.has(workdir))) return;
    const archive = await files.archive(workdir);
    scope.defer(() => void archive.destroy());
    for (const [path, why] of await extractTar(archive, folder)) {
      if (why !== 'special') throw badWorkdir(`${workdir}/${path} ${SKIP_REASONS[why]}`);
    }
  });
}

/** What an image has in its workdir. It is read from the engine once, and then cached. */
export function readWorkdir(session: Session, image: ImageInfo, workdir: string, cacheFolder: string): Promise<Tree> {
  const cache = new DiskCache<string>(cacheFolder, 'workdir', CACHE_CAPACITY);
  return cachedTree(cache, image.contents + workdir, session.scratch, (to) => download(session, image, workdir, to));
}
