import type { RunOptions } from '../../context/options.js';
import { usageError } from '../../core/errors.js';
import { mustBeKept } from '../../record/stale.js';
import { type CommandSpec, flag } from '../command.js';
import { EXIT_FOR_VERDICT } from '../exit.js';
import {
  asOptions,
  GRANT_FLAGS,
  IMAGE_FLAGS,
  REPLAY_FLAGS,
  ROUND_FLAGS,
  type SpeltFlags,
  SUBJECT_FLAGS,
  TEST_FLAGS,
} from '../flags.js';

type Flags = Omit<RunOptions, 'shell'> & SpeltFlags & { shell?: boolean };

export const runCommand: CommandSpec<Flags> = {
  usage: 'run [prompt...]',
  summary: 'run your build on a fixture, verify the result and keep the evidence',
  examples: [
    'dogfood run --fixture fixtures/taskqueue -- "Read README.md and fix the tests"',
    'dogfood run --fixture fixtures/taskqueue --shell',
  ],
  flags: [
    flag('--fixture <dir>', 'the task; the subject gets a copy'),
    flag('--workspace <dir>', 'work in place on this folder instead'),
    ...SUBJECT_FLAGS,
    ...TEST_FLAGS,
    ...ROUND_FLAGS,
    ...REPLAY_FLAGS,
    ...IMAGE_FLAGS,
    ...GRANT_FLAGS,
    flag('--shell', 'open a shell in the sandbox, in place of the subject'),
    flag('--run-id <id>', 'name the run'),
    flag('--remove', 'remove the run folder afterwards'),
  ],
  async action(words, { shell, ...flags }, context) {
    if (words.length > 0 && flags.prompt !== undefined) {
      throw usageError('bad_flag', 'the prompt was given twice', 'Give --prompt or the words after --, and quote it.');
    }
    const { run } = await import('../../commands/run.js');
    const { liveHooks, showOutcome } = await import('../live.js');
    const result = await run({
      ...asOptions(flags),
      prompt: words.length > 0 ? words.join(' ') : flags.prompt,
      ...liveHooks(context),
      ...(shell && (await import('../shell.js')).shellOptions(context.terminal)),
    });
    showOutcome(context.terminal, result, { removed: flags.remove && !mustBeKept(result) });
    const passedOn = shell && result.verdict !== 'error' ? result.rounds[0]?.exit_code : undefined;
    return passedOn ?? EXIT_FOR_VERDICT[result.verdict];
  },
};
