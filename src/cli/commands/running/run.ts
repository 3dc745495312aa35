import { usageError } from '../../../core/errors.js';
import { RUN } from '../../../options/commands/running.js';
import { listOf, optional, toggle } from '../../../options/declare.js';
import { text } from '../../../options/values.js';
import { mustBeKept } from '../../../record/run/stale.js';
import type { CommandSpec } from '../../command.js';
import { EXIT_FOR_VERDICT } from '../../exit.js';

const declaration = {
  ...RUN,
  options: {
    words: optional('[prompt...]', listOf(text), 'the same as --prompt; put it after --'),
    ...RUN.options,
    shell: toggle('--shell', 'open a shell in the sandbox, in place of the subject'),
  },
};

export const runCommand: CommandSpec<typeof declaration> = {
  declaration,
  summary: 'run your build on a fixture, verify the result and keep the evidence',
  examples: [
    'dogfood run --fixture fixtures/taskqueue -- "Read README.md and fix the tests"',
    'dogfood run --fixture fixtures/taskqueue --shell',
  ],
  async action({ words = [], shell, ...options }, context) {
    if (words.length > 0 && options.prompt !== undefined) {
      throw usageError('bad_flag', 'the prompt was given twice', 'Give --prompt or the words after --, and quote it.');
    }
    const { run } = await import('../../../commands/run.js');
    const { liveHooks, showOutcome } = await import('../../live.js');
    const result = await run({
      ...options,
      prompt: words.length > 0 ? words.join(' ') : options.prompt,
      ...liveHooks(context),
      ...(shell && (await import('../../shell.js')).shellOptions(context.terminal)),
    });
    showOutcome(context.terminal, result, { removed: options.remove && !mustBeKept(result) });
    const passedOn = shell && result.verdict !== 'error' ? result.rounds[0]?.exit_code : undefined;
    return passedOn ?? EXIT_FOR_VERDICT[result.verdict];
  },
};
