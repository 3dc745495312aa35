import type { Listed, SubjectPaths } from './paths.js';

// Text files in which the subject's image names its own programs and folders.

/** Where Python finds its installation, and the packages that were installed as editable. */
export const PYTHON_SETTINGS: RegExp = /(^|\/)(pyvenv\.cfg|(site|dist)-packages\/([^/]+\.pth|__editable__[^/]+\.py))$/;

export function movePathsIn(text: string, paths: SubjectPaths<Listed>): string {
  return text.replace(/(?<=^|[\s='])\/[^\s"':;]+|(?<=(?:^|[\s=])")\/[^\s"':;]+/gm, (path) => paths.move(path));
}

/** A wrapper ends by starting the real program with `exec`. Its other commands may be meant for the environment. */
export function moveExecLines(script: string, paths: SubjectPaths<Listed>): string {
  return script.replace(
    /(?<=^[ \t]*(?:exec|'''exec')[ \t]+["']?)([\w./+-]+)(.*)/gm,
    (_line, name, rest) => (paths.program(name) ?? name) + movePathsIn(rest, paths),
  );
}

/** Gives a script the subject's own interpreter, also where `env` would search the environment's PATH for it. */
export function moveScript(script: string, paths: SubjectPaths<Listed>): string {
  const program = (name: string): string => paths.program(name) ?? name;
  const moved = script.replace(/(?<=^#!\S*\/env[ \t]+(?:-S[ \t]*)?)[^\s-]\S*/, program);
  const started = moved.replace(/(?<=^#![ \t]*)\/\S+/, program);
  return /^#!.*\/(ba|da|a|z)?sh\b/.test(started) ? moveExecLines(started, paths) : started;
}
