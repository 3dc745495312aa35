import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { messageOf, usageError } from '../../core/errors.js';
import { isWithin } from '../../core/names.js';
import type { ImageRequest } from '../request.js';
import { IgnoreRules } from './ignore.js';

const USUAL_DOCKERFILES = ['docker/Dockerfile', 'Dockerfile'];

/** Where a build's inputs are. */
export interface Layout {
  context: string;
  dockerfile: string;
  dockerfileText: Buffer;
  rules: IgnoreRules;
  /** Whether the context has at its top the `.git` of the source's own repository. */
  hasGit: boolean;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function read(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw usageError('unreadable_file', `cannot read ${file}: ${messageOf(error)}`, 'Check its permissions.');
  }
}

export function noDockerfile({ root, config }: ImageRequest): Error {
  if (config.dockerfile) {
    const message = `[image] dockerfile is ${resolve(root, config.dockerfile)}, which is not a file`;
    return usageError('no_dockerfile', message, 'A path in dogfood.toml is relative to that file.');
  }
  const hint =
    'Run `dogfood init`, or set dockerfile under [image]. For an image built elsewhere, use --no-build --image NAME.';
  return usageError('no_dockerfile', `${root} has no ${USUAL_DOCKERFILES.join(' or ')}`, hint);
}

/** Undefined if there is no Dockerfile. */
export function findLayout({ root, config }: Pick<ImageRequest, 'root' | 'config'>): Layout | undefined {
  const candidates = config.dockerfile ? [config.dockerfile] : USUAL_DOCKERFILES;
  const dockerfile = candidates.map((path) => resolve(root, path)).find(isFile);
  if (!dockerfile) return undefined;
  const context = resolve(root, config.context ?? '.');
  if (!existsSync(context) || !statSync(context).isDirectory()) {
    const hint = 'A path in dogfood.toml is relative to that file.';
    throw usageError('no_context_folder', `[image] context is ${context}, which is not a folder`, hint);
  }
  const ignoreFile = [`${dockerfile}.dockerignore`, join(context, '.dockerignore')].find(isFile);
  const rules = new IgnoreRules(ignoreFile ? read(ignoreFile) : Buffer.alloc(0), relative(root, ignoreFile ?? root));
  const hasGit = isWithin(context, root) && existsSync(join(context, '.git'));
  return { context: realpathSync(context), dockerfile, dockerfileText: read(dockerfile), rules, hasGit };
}
