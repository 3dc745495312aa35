import { usageError } from '../core/errors.js';
import { type Flag, flag, repeatable } from './command.js';

// The flags that several commands share.

export const IMAGE_FLAGS: Flag[] = [
  flag('--image <name>', 'the image to build or use'),
  flag('--build', 'build even if an image of this source exists'),
  flag('--no-build', 'never build; refuse an image that is not this source'),
  flag('--allow-stale', 'with --no-build, run such an image anyway and mark the record'),
];

export const BACKEND_FLAG: Flag = flag('--backend <name>', 'where containers run: docker (the default) or kubernetes');

/** For every command that starts containers. */
export const SANDBOX_FLAGS: Flag[] = [
  BACKEND_FLAG,
  flag('--nested', 'let the subject run its own Bubblewrap'),
  flag('--allow-environments', "build or pull a fixture's own image"),
  flag('--allow-root', 'let a fixture that asks for root have it, inside its container'),
  flag('--verify-network <name>', 'a network for the tests; none by default'),
];

export const PROVIDER_ENV_FLAG: Flag = repeatable('--provider-env <name>', 'forward this variable of the host');

export const GRANT_FLAGS: Flag[] = [
  PROVIDER_ENV_FLAG,
  flag('--network <name>', 'none (the default), bridge, or a network of yours'),
  repeatable('--allow-host <host[:port]>', 'open this host through the proxy'),
  ...SANDBOX_FLAGS,
  flag('--sign <key>', 'sign the evidence with this private key'),
];

export const TEST_FLAGS: Flag[] = [
  flag('--verify <command>', 'the shell line that runs the tests'),
  repeatable('--protect <glob>', 'paths that the subject must not change'),
];

export const ROUND_FLAGS: Flag[] = [
  flag('--timeout <time>', 'the limit for each round, such as 90s or 1h30m'),
  flag('--rounds <n>', 'the most rounds in all'),
  flag('--script <file>', 'play a scripted model instead of the upstream'),
];

export const REPLAY_FLAGS: Flag[] = [
  flag('--replay <run>', "answer the model's requests from a kept run or suite"),
  flag('--on-divergence <what>', 'when a request differs from the recording: continue (the default), stop or live'),
];

export const SUBJECT_FLAGS: Flag[] = [
  flag('--prompt <text>', "the task, instead of the fixture's"),
  flag('--prompt-file <file>', 'read the task from a file'),
  flag('--config <file>', "the subject's own config"),
  repeatable('--var <name=value>', 'fill in a placeholder'),
  flag('--model <model>', 'short for --var model=MODEL'),
  flag('--context <mode>', "later rounds: fresh, or continue the agent's own session"),
];

/** The flags that are spelt otherwise than their options. */
export interface SpeltFlags {
  var?: string[];
  model?: string;
  allowHost?: string[];
}

export function asOptions<Flags extends SpeltFlags>(
  flags: Flags,
): Flags & { vars: Record<string, string>; allowHosts: string[] | undefined } {
  const pairs = (flags.var ?? []).map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1) throw usageError('bad_flag', `--var needs NAME=VALUE, not "${pair}"`, 'Write it as --var model=small.');
    return [pair.slice(0, at), pair.slice(at + 1)];
  });
  const vars = { ...Object.fromEntries(pairs), ...(flags.model !== undefined && { model: flags.model }) };
  return { ...flags, vars, allowHosts: flags.allowHost };
}
