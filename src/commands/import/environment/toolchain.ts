import type { Tree } from '../../../tree/tree.js';

/** The folder of a commit that its tests belong to. It is mostly the top of the repository. */
export interface Project {
  /** The files in that folder, once the commit is made. */
  files: Tree;
  /** The path of that folder in the repository, and all the repository's files. */
  folder: string;
  repositoryFiles: Tree;
  /** Where that folder lies in the container. */
  workdir: string;
  /** Where the build has that folder as it was before the commit, if its dependencies are to be installed too. */
  earlierDir?: string;
  /** The time since which a file has had the same `meaning`, by the history of this commit. */
  unchangedSince(path: string, meaning: (text: string) => string): Promise<string>;
}

/** How a project's dependencies get into an image. It holds nothing that varies while they stay the same. */
export interface Installation {
  /** The image to start from, unless the user names one. */
  base: string;
  /** The files that the install reads, by their paths from the project. They may lie above it. */
  manifests: Record<string, string | Buffer>;
  /** The same before the commit, for `earlierDir`. */
  earlier?: Installation['manifests'];
  /** The instructions of the stage that installs. Its caches, which name the mirror, stay out of the image. */
  install: string[];
  /** The instructions that take the result from that stage. */
  keep: string[];
}

/** What a test command is chosen for. */
export interface Tested extends Pick<Project, 'files'> {
  /** The commit's test files, by their paths from the project. */
  tests: string[];
  /** Whether they run in the toolchain's `installation`. */
  isInstalled: boolean;
}

export interface Toolchain {
  /** Matches the names of its source files and tests. */
  source: RegExp;
  /** A folder with one of these files is a project. */
  manifests: readonly string[];
  /** A folder with one of these is a project of its own, even inside another. */
  locks: readonly string[];
  /** Whether tests start only if just what their manifest names is there. Then several versions can be installed. */
  isExact?: boolean;
  installation(project: Project): Installation | Promise<Installation>;
  /** Shell lines that may run the tests, best first. */
  commands(tested: Tested): string[];
}
