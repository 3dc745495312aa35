import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { isWithin } from '../../core/disk/names.js';
import { messageOf, usageError } from '../../core/errors.js';
import { decode } from '../../core/text/decode.js';
import { CopiedPaths } from '../dockerfile/copied-paths.js';
import { instructionsOf } from '../dockerfile/instructions.js';
import type { ImageRequest } from '../request.js';
import { IgnoreRules } from './ignore.js';

const USUAL_DOCKERFILES = ['docker/Dockerfile', 'Dockerfile'];

/** Where a build's inputs are. */
export interface Layout {
  context: string;
  dockerfile: string;
  dockerfileText: Buffer;
  /** The file that has the rules, or would. It is relative to the source's folder. */
  ignoreFile: string;
  rules: IgnoreRules;
  /** Whether a task or a file of results at this path is meant for the image, as one is that a `COPY` names. */
  needs(path: string): boolean;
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
export function findLayout(request: Pick<ImageRequest, 'root' | 'config' | 'isEnvironment'>): Layout | undefined {
  const { root, config, isEnvironment = false } = request;
  const candidates = config.dockerfile ? [config.dockerfile] : USUAL_DOCKERFILES;
  const dockerfile = candidates.map((path) => resolve(root, path)).find(isFile);
  if (!dockerfile) return undefined;
  const context = resolve(root, config.context ?? '.');
  if (!existsSync(context) || !statSync(context).isDirectory()) {
    const hint = 'A path in dogfood.toml is relative to that file.';
    throw usageError('no_context_folder', `[image] context is ${context}, which is not a folder`, hint);
  }
  const usualRules = join(context, '.dockerignore');
  const rulesFile = [`${dockerfile}.dockerignore`, usualRules].find(isFile);
  const ignoreFile = relative(root, rulesFile ?? usualRules);
  const rules = new IgnoreRules(rulesFile ? read(rulesFile) : Buffer.alloc(0), ignoreFile);
  const hasGit = isWithin(context, root) && existsSync(join(context, '.git'));
  const dockerfileText = read(dockerfile);
  const copied = new CopiedPaths(instructionsOf(decode(dockerfileText)));
  const needs = (path: string): boolean =>
    isEnvironment || [root, dockerfile].some((own) => isWithin(join(context, path), own)) || copied.follows(path);
  return { context: realpathSync(context), dockerfile, dockerfileText, ignoreFile, rules, needs, hasGit };
}
