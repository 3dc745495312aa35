import { usageError } from '../../core/errors.js';
import type { SuiteOptions } from '../../suite/index.js';
import { type CommandSpec, type Flag, flag, repeatable } from '../command.js';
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

export const JOBS_FLAG: Flag = flag('--jobs <n>', 'how many trials run at once (default: the cores, up to 4)');
export const TOTAL_COST_FLAG: Flag = flag('--max-total-cost <n>', 'one budget for all the trials, by [model] prices');
export const GATE_FLAG: Flag = flag(
  '--min-pass-rate <rate>',
  'exit 0 if this share passes, errors included: 0.9 or 90%',
);

/** What `suite` and `compare` share. */
export const TRIAL_FLAGS: Flag[] = [
  JOBS_FLAG,
  TOTAL_COST_FLAG,
  repeatable('--matrix <name=a,b>', 'run with each of these values for a placeholder'),
  flag('--retries <n>', 'how often a trial that ends in an error is tried again (default: 1)'),
  flag('--keep <all|failed>', 'failed: drop the workspace, home and state of passed trials, which still verify'),
  ...SUBJECT_FLAGS,
  ...TEST_FLAGS,
  ...ROUND_FLAGS,
  ...REPLAY_FLAGS,
  ...IMAGE_FLAGS,
  ...GRANT_FLAGS,
];

export type TrialFlags<Options> = Omit<Options, 'matrix'> & SpeltFlags & { matrix?: string[] };

export function parseMatrix(axes: readonly string[] = []): Record<string, string[]> {
  const matrix = new Map<string, string[]>();
  for (const axis of axes) {
    const [, name, values = ''] = /^([^=]+)=(.*)$/s.exec(axis) ?? [];
    if (!name)
      throw usageError('bad_flag', `--matrix needs NAME=A,B, not "${axis}"`, 'Write it as --matrix model=a,b.');
    matrix.set(name, [...(matrix.get(name) ?? []), ...values.split(',').map((value) => value.trim())]);
  }
  return Object.fromEntries(matrix);
}

export const suiteCommand: CommandSpec<TrialFlags<SuiteOptions>> = {
  usage: 'suite [path...]',
  summary: 'run many fixtures many times, and report pass rates',
  examples: [
    'dogfood suite fixtures --repeat 5 --jobs 4',
    'dogfood suite fixtures --matrix model=small,large --min-pass-rate 0.8',
    'dogfood suite --failed last',
  ],
  flags: [
    flag('--repeat <n>', 'trials for each fixture (default: 1)'),
    flag('--failed <suite>', 'run only the fixtures that did not always pass there'),
    GATE_FLAG,
    flag('--shard <i/n>', 'run only this part; `report` and `compare` merge the parts'),
    ...TRIAL_FLAGS,
  ],
  async action(fixtures, flags, context) {
    const { suite } = await import('../../suite/index.js');
    const { suiteHooks, conclude } = await import('../live-suite.js');
    const matrix = parseMatrix(flags.matrix);
    const result = await suite({ ...asOptions(flags), fixtures, matrix, ...suiteHooks(context) });
    return conclude(context.terminal, result, flags.runsDir);
  },
};
