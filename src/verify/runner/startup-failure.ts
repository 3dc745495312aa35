import { stripVTControlCharacters } from 'node:util';
import type { Reason } from '../../core/reasons.js';
import type { Tree } from '../../tree/tree.js';
import { nameOf } from '../restore/paths.js';
import type { Results } from '../results/results.js';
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
/** How runners refuse their flags, their settings or the image. None holds a time or a random name, so two runs agree. */
const REFUSALS = [
  /^ERROR: usage: .*\n\S+: (error: .*)/m,
  /^ERROR: (Missing required plugins: .*|Unknown config option: .*|.*'minversion' requires .*)/m,
  /^ *(Unrecognized option ".*|Preset \S+ not found.*|Test environment \S+ cannot be found)/m,
  /^ *(Module \S+ in the transform option was not found)/m,
  /^(?:CACError: (Unknown option .*)| *MISSING DEPENDENCY +(.*))/m,
  /^\S*(node: bad option: .*)/m,
  /^(flag provided but not defined: .*|cgo: C compiler \S+ not found|go: go\.mod requires go >= .*)/m,
  /^(error: (?:linker \S+ not found|unexpected argument .*|Found argument .*))/m,
];
/** The totals that runners print at their end. */
const SUMMARY = /\b\d{1,9} (?:passed|failed|passing|failing)\b|^Ran \d+ tests? |^[#ℹ] fail \d|^(?:ok {2}|FAIL)\t/m;
const LINES_OF_COMPLAINT = 8;

export interface FinishedCommand {
  command: string;
  exitCode: number | null;
  /** The end of what it printed. */
  output: string;
  tree: Tree;
  references: CommandReferences;
  results: Results;
  workdir: string;
}

function crlf({ command, tree, references }: FinishedCommand): Reason | undefined {
  const script = [...references.files].find((path) => shellScriptAt(tree, path)?.includes('\r\n'));
  const culprit = command.includes('\r') ? 'the verify command' : script;
  const hint = 'Save it with LF line ends; `* text=auto eol=lf` in .gitattributes keeps them so.';
  return culprit
    ? { code: 'crlf', message: `${culprit} has CRLF line ends, which a shell cannot run`, hint }
    : undefined;
}

function missingProgram({ exitCode, output, workdir }: FinishedCommand): string | undefined {
  const gaveUp = exitCode === 126 || exitCode === 127 || /\bError 12[67]$/m.test(output);
  const names = NOT_FOUND.flatMap((pattern) => [...output.matchAll(pattern)].map(([, name = '']) => name));
  // A program of the workspace may be what the subject was asked to write.
  const isTool = (name: string): boolean =>
    !/[./]/.test(name) || /test|check|verify/.test(name) || (name.startsWith('/') && !name.startsWith(`${workdir}/`));
  return names.findLast((name) => RUNNER.test(nameOf(name)) || (gaveUp && isTool(name)));
}

function missingPart(failure: FinishedCommand): Reason | undefined {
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
  return { code: 'runner_missing', message: `the tests cannot start: ${name} is missing or cannot be run` };
}

function refusal({ output }: FinishedCommand): Reason | undefined {
  const complaint = REFUSALS.map((pattern) => pattern.exec(output)?.slice(1).find(Boolean)).find(Boolean);
  if (complaint === undefined) return undefined;
  const hint = "Install what it asks for in the image, or correct the verify command or the runner's settings.";
  return { code: 'runner_refused', message: `the tests cannot start: ${complaint.trim()}`, hint };
}

/** The exit code never stands in for a runner that has a hook: code under test can exit with 0. */
function unheardRunner({ references, results, exitCode, output }: FinishedCommand): Reason | undefined {
  const [runner] = references.runners;
  if (!runner || results.runner !== null || results.cutShort) return undefined;
  // A build step before the runner may fail until the work is done.
  if (exitCode !== 0 && !SUMMARY.test(output)) return undefined;
  const hint =
    'Keep PYTHONPATH, NODE_OPTIONS and the start of PATH as the command finds them, or set report under [verify] to a JUnit or TAP file.';
  return { code: 'runner_unheard', message: `the command starts ${runner}, but no result of it reached dogfood`, hint };
}

/** Why a command that ended by itself could not do its job, if that is plain to see. */
export function findStartupFailure(finished: FinishedCommand): Reason | undefined {
  const plain = { ...finished, output: stripVTControlCharacters(finished.output) };
  const { results, exitCode } = plain;
  if (results.counts.failed > 0 || (exitCode === 0 && results.counts.passed > 0)) return undefined;
  const missing = results.filesThat('broken').length === 0 ? missingPart(plain) : undefined;
  return missing ?? (results.tests.size === 0 && exitCode !== 0 ? refusal(plain) : undefined) ?? unheardRunner(plain);
}

/** The runner's own words, whatever the cause, if the command failed before any test ran. */
export function findComplaint(
  { results, exitCode, output }: FinishedCommand,
  messages: Iterable<string>,
): string | undefined {
  if (exitCode === 0 || results.testsThat('passed', 'failed').length > 0) return undefined;
  const linesOf = (text: string): string[] => text.split('\n').filter((line) => line.trim() !== '');
  const [ofFile] = messages;
  const lines = ofFile
    ? linesOf(ofFile).slice(0, LINES_OF_COMPLAINT)
    : linesOf(stripVTControlCharacters(output)).slice(-LINES_OF_COMPLAINT);
  return lines.map((line) => line.slice(0, 300)).join('\n') || undefined;
}
