import { posix } from 'node:path';
import { isWithin } from '../../core/disk/names.js';
import type { SystemChanges } from '../../record/run/environment.js';

const MOST_NAMES = 200;

/** What a test command starts, or reads as it starts. The list helps a reader; root has other ways too. */
const PROGRAMS = [
  /\/s?bin\/((ba|da|a|z|k)?sh|busybox|env|tar|rm|(python|pypy|perl|ruby|pip)[\d.]*|py\.?test|tox|uvx?|node|np[mx]|yarn|pnpm|jest|vitest|mocha|go|cargo|make)$/,
  /^\/etc\/(profile(\.d\/.*)?|bash\.bashrc|environment|ld\.so\.preload)$|\/\.(bashrc|bash_profile|profile)$/,
  /\/(site|user)customize\.py$|-packages\/[^/]+\.pth$|^\/(conftest\.py|pytest\.ini)$/,
  /\/python[\d.]*\/unittest\/|-packages\/(_?pytest|pluggy)\//,
];

const PACKAGES = [
  /^\/var\/lib\/dpkg\/info\/([^/:]+)(?::\w+)?\.list$/,
  /\/(?:site|dist)-packages\/([^/.-]+)/,
  /\/lib\/node_modules\/((?:@[^/]+\/)?[^/.][^/]*)/,
  /\/conda-meta\/(.+)-[^-]+-[^-]+\.json$/,
  /^\/(?:usr|var)?\/?lib\/(?:sysimage\/)?(apk|rpm)\//,
];

function unique(names: (string | undefined)[]): string[] {
  return [...new Set(names.filter((name) => name !== undefined))].sort().slice(0, MOST_NAMES);
}

/** What a reader should know of the paths that root changed. */
export function summarizeChanges(
  { changed, deleted }: { changed: string[]; deleted: string[] },
  workdir: string,
): Omit<SystemChanges, 'left_running'> {
  // A folder counts as changed when anything in it is, and Python writes its caches wherever it may.
  const parents = new Set([...changed, ...deleted].map(posix.dirname));
  const counts = (path: string): boolean =>
    !parents.has(path) && !isWithin(workdir, path) && !/\/__pycache__\b/.test(path);
  const [written, removed] = [changed.filter(counts), deleted.filter(counts)];
  const all = [...written, ...removed];
  return {
    changed: written.length,
    deleted: removed.length,
    programs: unique(all.filter((path) => PROGRAMS.some((pattern) => pattern.test(path)))),
    packages: unique(all.flatMap((path) => PACKAGES.map((pattern) => pattern.exec(path)?.[1]))),
  };
}
