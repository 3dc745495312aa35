// An image that works under `docker run` may not here: the subject starts in the workspace, is not root, and gets the
// prompt as its last argument. The subject's output suggests the cause, so it explains a failure and excuses none.
import { posix } from 'node:path';
import type { Reason } from '../../core/reasons.js';
import { printable } from '../../core/text/format.js';
import type { ImageInfo } from '../../engine/images.js';
import type { Invocation } from '../../record/run/plan.js';
import { WORKSPACE } from '../../sandbox/types.js';
import { PROMPT_FILE, PROMPT_PLACEHOLDERS, placeholdersIn } from '../plan/invocation.js';

const NOT_FOUND = /cannot find|can't open|cannot open|no such file|not found|no module named|ENOENT/i;
const NO_MODULE = /No module named|No package metadata/;
const MISSING_OR_CLOSED = new RegExp(
  `${NO_MODULE.source}|Cannot find module|/home/.*Permission denied|exec \\S+ failed`,
);
const UNDER_ROOT = /(?:^|[\s:'"=])\/root\//;

export interface Start {
  image: Pick<ImageInfo, 'entrypoint' | 'cmd' | 'workdir' | 'env' | 'user'>;
  invocation: Invocation;
}

export interface EarlyExit extends Start {
  exitCode: number;
  /** The start of what it wrote there. */
  stderr: string;
}

function commandOf({ image, invocation }: Start): string[] {
  return invocation.command ?? (image.entrypoint.length > 0 ? image.entrypoint : image.cmd);
}

/** Docker turns `ENTRYPOINT agent` into `sh -c agent`, where one more argument is only the shell's `$0`. */
export function droppedPrompt(start: Start): Reason | undefined {
  const [flag, script = ''] = commandOf(start).slice(-2);
  if (start.invocation.command || flag !== '-c' || !/sh$/.test(commandOf(start)[0] ?? '')) return undefined;
  const elsewhere = placeholdersIn({ ...start.invocation, command: [] });
  if (
    /\$\{?0/.test(script) ||
    script.includes(PROMPT_FILE) ||
    PROMPT_PLACEHOLDERS.some((name) => elsewhere.has(name))
  ) {
    return undefined;
  }
  return {
    code: 'prompt_dropped',
    message: `the image's entrypoint is in shell form, so the prompt is not passed on to: ${script}`,
    hint: 'Write it as a list, such as ENTRYPOINT ["node", "/app/agent.js"], or set command under [subject].',
  };
}

function outsideWorkdir(exit: EarlyExit): Reason | undefined {
  const { workdir } = exit.image;
  if (workdir === '' || workdir === WORKSPACE) return undefined;
  const [program = '', ...rest] = commandOf(exit).flatMap((argument) => argument.split(/\s+/));
  // A bare program is looked up on PATH, and npm reads the manifest of the current folder.
  const paths = program === 'npm' ? ['package.json'] : [...(program.includes('/') ? [program] : []), ...rest];
  const complaints = exit.stderr.split('\n').filter((line) => NOT_FOUND.test(line));
  const named = new Set(complaints.flatMap((line) => line.split(/[\s'"`:]+/)));
  const isNamed = (word: string): boolean => named.has(word) || named.has(posix.join(WORKSPACE, word));
  const isRelative = (word: string, at: number): boolean => /^(?!\/).*[./]/.test(word) || paths[at - 1] === '-m';
  const path = paths.find((word, at) => isRelative(word, at) && isNamed(word));
  if (path === undefined) return undefined;
  return {
    code: 'relative_entrypoint',
    message: `the subject did not find ${path}: it starts in ${WORKSPACE}, not in the image's WORKDIR ${workdir}`,
    hint: `Use the full path, such as ${posix.join(workdir, path)}, in ENTRYPOINT or in command under [subject]. For python -m, set PYTHONPATH.`,
  };
}

function closedToUser(exit: EarlyExit): Reason | undefined {
  const { exitCode, stderr, image } = exit;
  const command = commandOf(exit);
  const isDenied = stderr.includes(`exec ${command[0]} failed: Permission denied`);
  const notStarted = [126, 127].includes(exitCode) && UNDER_ROOT.test(`${image.env.PATH} ${stderr}`);
  if (!isDenied && !notStarted && !(UNDER_ROOT.test(command.join(' ')) && UNDER_ROOT.test(stderr))) return undefined;
  return {
    code: 'needs_root',
    message: 'the subject could not start: it is not root, so it cannot use /root or files that only root may run',
    hint: 'Install it where every user can read and run it, such as /usr/local or /opt, and not as a link into /root.',
  };
}

/** Whatever was installed for the image's user alone is found through that user's HOME, which the subject does not have. */
function otherHome({ image: { user }, stderr }: EarlyExit): Reason | undefined {
  const hasOwnUser = !/^(root|0|)(:|$)/.test(user);
  const complaint = stderr.split('\n').find((line) => (hasOwnUser ? MISSING_OR_CLOSED : NO_MODULE).test(line));
  if (complaint === undefined) return undefined;
  const who = hasOwnUser ? `the image's USER ${user}` : 'root';
  return {
    code: 'other_home',
    message: `the subject does not run as ${who} and has an empty HOME, so it lacks anything that was installed there, as by pip install --user: ${printable(complaint.trim().slice(0, 200))}`,
    hint: 'Install it for every user, such as in /usr/local or in a virtual environment under /opt.',
  };
}

/** Why a subject failed before it had done anything, if the cause lies in how its image was made. */
export function findMisfit(exit: EarlyExit): Reason | undefined {
  return outsideWorkdir(exit) ?? closedToUser(exit) ?? otherHome(exit) ?? droppedPrompt(exit);
}
