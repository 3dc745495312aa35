import type { CompareOptions } from '../../suite/index.js';
import { type CommandSpec, flag, repeatable } from '../command.js';
import { asOptions } from '../flags.js';
import { parseMatrix, TRIAL_FLAGS, type TrialFlags } from './suite.js';

export const compareCommand: CommandSpec<TrialFlags<CompareOptions> & { fixture?: string[] }> = {
  usage: 'compare <a> <b>',
  summary: 'is B better or worse than A? Takes two builds (git:REF or .) or two suites',
  examples: ['dogfood compare git:main . --fixture fixtures', 'dogfood compare path/to/earlier-suite last'],
  flags: [
    repeatable('--fixture <path>', 'for two builds: a fixture, or a folder of them'),
    flag('--repeat <n>', 'trials for each fixture and build (default: 5)'),
    flag('--confirm', 'follow up the fixtures that flipped, on fresh trials (the default for builds)'),
    flag('--no-confirm', 'run no fresh trials'),
    ...TRIAL_FLAGS,
  ],
  async action([a = '', b = ''], { fixture: fixtures, ...flags }, context) {
    const { compare } = await import('../../suite/index.js');
    const { suiteHooks, conclude } = await import('../live-suite.js');
    const matrix = parseMatrix(flags.matrix);
    const result = await compare({ ...asOptions(flags), a, b, fixtures, matrix, ...suiteHooks(context) });
    return conclude(context.terminal, result, flags.runsDir);
  },
};
