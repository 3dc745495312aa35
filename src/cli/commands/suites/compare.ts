import { COMPARE } from '../../../options/commands/suites.js';
import type { CommandSpec } from '../../command.js';

export const compareCommand: CommandSpec<typeof COMPARE> = {
  declaration: COMPARE,
  summary: 'is B better or worse than A? Takes two builds (git:REF or .) or two suites',
  examples: ['dogfood compare git:main . --fixture fixtures', 'dogfood compare path/to/earlier-suite last'],
  async action(options, context) {
    const { compare } = await import('../../../suite/index.js');
    const { suiteHooks, conclude } = await import('../../live-suite.js');
    const result = await compare({ ...options, ...suiteHooks(context) });
    return conclude(context.terminal, result, options.runsDir);
  },
};
