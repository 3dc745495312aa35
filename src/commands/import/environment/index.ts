import { posix, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readUserFile } from '../../../config/toml.js';
import type { LaunchOptions } from '../../../context/options.js';
import { resolveSettings } from '../../../context/settings.js';
import { usageError } from '../../../core/errors.js';
import { shellQuote } from '../../../core/text/format.js';
import type { Note } from '../../../record/common.js';
import { WORKSPACE } from '../../../sandbox/types.js';
import type { Repository } from '../../../tree/git/export.js';
import { subtree, type Tree, treeOfTexts } from '../../../tree/tree.js';
import { detectTestCommand } from '../../../verify/runner/detect.js';
import { unchangedSince } from './dates.js';
import { EARLIER, environmentFiles } from './dockerfile.js';
import { type Located, locate } from './locate.js';
import { PYTHON } from './python/index.js';
import type { Installation, Project, Toolchain } from './toolchain.js';

export interface RecipeOptions extends Omit<LaunchOptions, 'onEvent'> {
  base?: string | undefined;
  dockerfile?: string | undefined;
}

export interface CommitTrees {
  id: string;
  /** The files before the commit, and once it is made. */
  workspace: Tree;
  result: Tree;
  hidden: Tree;
}

/** Where and how a commit's tests may run. */
export interface Recipe {
  /** The fixture's folder `environment/`. Commits with the same dependencies get the same files. */
  environment: Tree | undefined;
  /** To be tried in this order. */
  commands: string[];
  /** To go with the reasons, if the tests cannot be made to pass. */
  advice: Note[];
}

export interface Recipes {
  /** It runs none of the repository's code, and needs no engine. It may throw a `Drop`. */
  forCommit(commit: CommitTrees): Promise<Recipe>;
}

const NOT_INSTALLED: Note = {
  code: 'no_environment',
  message: "its tests ran in your agent's image, where its dependencies are not installed",
  hint: 'Add --allow-environments to give each fixture an image with them.',
};

function commandsOf({ toolchain, folder, files }: Located, hidden: Tree, isInstalled: boolean): string[] {
  const tests = [...(folder ? subtree(hidden, folder) : hidden).keys()];
  const commands = toolchain.commands({ files, tests, isInstalled });
  return folder ? commands.map((command) => `cd ${shellQuote(folder)} && ${command}`) : commands;
}

/** For a project with no manifest. */
function detectedCommands(files: Tree): string[] {
  const command = detectTestCommand(files);
  return command?.startsWith('python3 ')
    ? PYTHON.commands({ files, tests: [], isInstalled: false })
    : [command ?? []].flat();
}

/** The untouched fixture must fail for its code, and not because its own dependencies are missing. */
async function installationFor(toolchain: Toolchain, workspace: Tree, project: Project): Promise<Installation> {
  const { folder } = project;
  const files = folder ? subtree(workspace, folder) : workspace;
  const installation = await toolchain.installation(project);
  if (!toolchain.isExact || !toolchain.manifests.some((name) => files.has(name))) return installation;
  const { manifests: earlier } = await toolchain.installation({ ...project, files, repositoryFiles: workspace });
  if (isDeepStrictEqual(earlier, installation.manifests)) return installation;
  return { ...(await toolchain.installation({ ...project, earlierDir: posix.join('/', EARLIER, folder) })), earlier };
}

export function openRecipes(repository: Repository, options: RecipeOptions): Recipes {
  const { base, signal } = options;
  const { allowEnvironments } = resolveSettings(options);
  if (!allowEnvironments && (base ?? options.dockerfile)) {
    const message = `not granted: --allow-environments, to build the image of ${base ? '--base' : '--dockerfile'}`;
    throw usageError('missing_grant', message, 'If you trust the repository, add --allow-environments.');
  }
  const own = options.dockerfile === undefined ? undefined : readUserFile(resolve(options.dockerfile), '--dockerfile');

  async function environmentOf(
    { id, workspace, result }: CommitTrees,
    located: Located | undefined,
  ): Promise<Tree | undefined> {
    if (!located) {
      const Dockerfile = own ?? (base && `FROM ${base}\nWORKDIR ${WORKSPACE}\n`);
      return Dockerfile ? treeOfTexts({ Dockerfile }) : undefined;
    }
    const { toolchain, folder, files } = located;
    const workdir = posix.join(WORKSPACE, folder);
    const installation = await installationFor(toolchain, workspace, {
      files,
      folder,
      repositoryFiles: result,
      workdir,
      unchangedSince: (path, meaning) => unchangedSince(repository, id, posix.join(folder, path), meaning, signal),
    });
    return environmentFiles({ ...installation, base: base ?? installation.base }, folder, own);
  }

  return {
    async forCommit(commit) {
      const { result, hidden } = commit;
      const located = locate(result, hidden);
      const commands = located ? commandsOf(located, hidden, allowEnvironments && !own) : [];
      return {
        environment: allowEnvironments ? await environmentOf(commit, located) : undefined,
        commands: commands.length > 0 ? commands : detectedCommands(result),
        advice: !allowEnvironments && located?.hasManifest ? [NOT_INSTALLED] : [],
      };
    },
  };
}
