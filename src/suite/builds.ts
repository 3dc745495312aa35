import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { dir } from 'tmp-promise';
import { applyPreset } from '../config/presets.js';
import { loadProject, PROJECT_FILE, type Project } from '../config/project.js';
import { imageRequest, type Subject } from '../context/launcher.js';
import type { Settings } from '../context/settings.js';
import { DogfoodError, usageError } from '../core/errors.js';
import { isWithin } from '../core/names.js';
import { currentOwner } from '../core/owner.js';
import type { Scope } from '../core/scope.js';
import type { Engine } from '../engine/types.js';
import { prepareStore } from '../evidence/store/paths.js';
import { resolveImage } from '../image/resolve.js';
import { exportTree, findCommit } from '../tree/git/export.js';
import { removeTree } from '../tree/remove.js';

export const WORKING_TREE = '.';
const REF = 'git:';

/** A version of the subject: how it is started, and where its image comes from. */
export interface Build {
  name: string;
  setup: Settings;
  findSubject(engine: Engine): Promise<Subject>;
}

export function isBuildName(text: string): boolean {
  return text === WORKING_TREE || text.startsWith(REF);
}

/**
 * A commit says how it is built and started, with the dogfood.toml that it has, if any. It may be a stranger's branch,
 * so it names no file outside itself, and the sandbox, the model and the credentials stay today's.
 */
function projectAt(root: string, exported: string, today: Project): Project {
  const own = (path: string | undefined): string | undefined => {
    const full = path && resolve(root, path);
    return full && existsSync(full) && isWithin(exported, realpathSync(full)) ? full : undefined;
  };
  const { image, subject } = own(PROJECT_FILE) ? loadProject(root) : today;
  const preset = subject.preset?.endsWith('.toml') ? subject.preset : undefined;
  const foreign = [image.context, image.dockerfile, preset].find((path) => path && !own(path));
  if (foreign) throw usageError('bad_ref', `${foreign} is not in the commit`, 'Commit it, or compare two suites.');
  const started = applyPreset(subject, root);
  const todays = (path: string | undefined): string | undefined => path && resolve(today.root, path);
  // An agent's config is often not committed.
  const config = started.config && (own(started.config) ?? todays(applyPreset(today.subject, today.root).config));
  return {
    ...today,
    root,
    image,
    subject: { ...started, preset: undefined, config },
    model: today.model && { ...today.model, script: todays(today.model.script) },
  };
}

async function scratchFolder(scope: Scope, { home }: Settings): Promise<string> {
  prepareStore(home);
  mkdirSync(home.scratch, { recursive: true });
  // Named as a session's is, so that `clean` finds it after a crash.
  const { path } = await dir({ tmpdir: home.scratch, template: `${currentOwner()}-XXXXXX`, keep: true });
  scope.defer(() => removeTree(path));
  return path;
}

/** Says which build an error is about, in place of a folder that will be gone. */
function blame(name: string, root: string, error: unknown): never {
  if (!(error instanceof DogfoodError)) throw error;
  const message = `${name}: ${error.message.replaceAll(`${root}/`, '').replaceAll(root, 'the commit')}`;
  const hint =
    error.code === 'no_dockerfile' ? 'A ref is built from what it holds: commit the Dockerfile.' : error.hint;
  throw new DogfoodError(error.kind, error.code, message, { hint, cause: error });
}

/** `pinned` is the commit that a ref stood for when its suite began. */
export async function openBuild(scope: Scope, today: Settings, name: string, pinned?: string): Promise<Build> {
  if (name === WORKING_TREE) {
    return { name, setup: today, findSubject: (engine) => resolveImage(engine.images, imageRequest(today)) };
  }
  const exportedFrom = today.project.root;
  const commit = await findCommit(exportedFrom, pinned ?? name.slice(REF.length));
  const scratch = await scratchFolder(scope, today);
  const root = await exportTree(commit, scratch, today.options.signal);
  const options = { ...today.options, image: undefined, build: today.options.build || undefined };
  try {
    const setup = { ...today, options, project: projectAt(root, scratch, today.project) };
    const request = { ...imageRequest(setup), exclude: [], revision: commit.id, exportedFrom };
    return {
      name,
      setup,
      findSubject: (engine) => resolveImage(engine.images, request).catch((error) => blame(name, root, error)),
    };
  } catch (error) {
    return blame(name, root, error);
  }
}
