import { SUITE } from '../../../options/commands/suites.js';
import type { CommandSpec } from '../../command.js';

export const suiteCommand: CommandSpec<typeof SUITE> = {
  declaration: SUITE,
  summary: 'run many fixtures many times, and report pass rates',
  examples: [
    'dogfood suite fixtures --repeat 5 --jobs 4',
    'dogfood suite fixtures --matrix model=small,large --min-pass-rate 0.8',
    'dogfood suite --failed last',
  ],
  async action(options, context) {
    const { suite } = await import('../../../suite/index.js');
    const { suiteHooks, conclude } = await import('../../live-suite.js');
    const result = await suite({ ...options, ...suiteHooks(context) });
    return conclude(context.terminal, result, options.runsDir);
  },
};
