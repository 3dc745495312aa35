import type { Note } from '../../record/common.js';
import type { Tree } from '../../tree/tree.js';
import { nameOf } from '../restore/paths.js';
import { type CommandReferences, shellScriptAt } from './command.js';

const RUNNER = /^(?:python[\d.]*|pytest|node|npm|npx|yarn|pnpm|jest|vitest|mocha|go|cargo|make)$/;
/** How shells, env, make and a container's init say that a program is not there. */
const NOT_FOUND = [
  /^\S+: (?:(?:line )?\d+: )?(?:exec: )?(\S+): (?:(?:command )?not found|Permission denied|cannot execute.*)$/gm,
  /^(?:\S*env|make\S*|\S*sh): (?:line \d+: )?['‘]?([^\s'’]+)['’]?: (?:No such file or directory|Command not found)$/gm,
  /\bexec (\S+) failed: No such file/g,
  /^\S*sh: \d+: cannot open (\S+): No such file/gm,
];
const NO_MODULE = /: No module named '?(pytest|unittest|nose2?|tox|coverage)'?$/m;
const NO_PACKAGE =
  /npx canceled due to missing packages.*?"(\w+)|^npm (?:error|ERR!).* request to \S+\/([\w-]+) failed/m;
const NO_SCRIPT = /^npm (?:error|ERR!) (Missing script: .*)$|^make: \*\*\* (No rule to make target '\w+')\./m;

export interface FailedCommand {
  command: string;
  exitCode: number | null;
  /** The end of what it printed. */
  output: string;
  tree: Tree;
  references: CommandReferences;
}

function crlf({ command, tree, references }: FailedCommand): Note | undefined {
  const script = [...references.files].find((path) => shellScriptAt(tree, path)?.includes('\r\n'));
  const culprit = command.includes('\r') ? 'the verify command' : script;
  const hint = 'Save it with LF line ends; `* text=auto eol=lf` in .gitattributes keeps them so.';
  return culprit
    ? { code: 'crlf', message: `${culprit} has CRLF line ends, which a shell cannot run`, hint }
    : undefined;
}

function missingProgram({ exitCode, output }: FailedCommand): string | undefined {
  const gaveUp = exitCode === 126 || exitCode === 127 || /\bError 12[67]$/m.test(output);
  const names = NOT_FOUND.flatMap((pattern) => [...output.matchAll(pattern)].map(([, name = '']) => name));
  // A program of the workspace may be what the subject was asked to write.
  const isTool = (name: string): boolean => !/[./]/.test(name) || /^\/(?!workspace\/)|test|check|verify/.test(name);
  return names.findLast((name) => RUNNER.test(nameOf(name)) || (gaveUp && isTool(name)));
}

/** Why a command that reported no failing test could not do its job, if that is plain to see. */
export function findStartupFailure(failure: FailedCommand): Note | undefined {
  const { exitCode, output } = failure;
  const lineEnds = exitCode === 0 ? undefined : crlf(failure);
  if (lineEnds) return lineEnds;
  const found = (pattern: RegExp): string | undefined => pattern.exec(output)?.slice(1).find(Boolean);
  const script = exitCode === 0 ? undefined : found(NO_SCRIPT);
  if (script)
    return {
      code: 'runner_missing',
      message: `the tests cannot start: ${script}`,
      hint: 'Correct the verify command.',
    };
  const name = found(NO_MODULE) ?? found(NO_PACKAGE) ?? missingProgram(failure);
  if (name === undefined) return undefined;
  const hint = 'Install it in the image, name another with `image` under [verify], or correct the verify command.';
  return { code: 'runner_missing', message: `the tests cannot start: ${name} is missing or cannot be run`, hint };
}
