import type { ResumeOptions } from '../../commands/resume.js';
import { usageError } from '../../core/errors.js';
import { type CommandSpec, type Context, flag } from '../command.js';
import { EXIT_FOR_VERDICT } from '../exit.js';
import { asOptions, GRANT_FLAGS, IMAGE_FLAGS, ROUND_FLAGS, type SpeltFlags } from '../flags.js';
import { JOBS_FLAG, TOTAL_COST_FLAG } from './suite.js';

type Flags = ResumeOptions & SpeltFlags & { jobs?: string; maxTotalCost?: string };

const FOR_ONE_RUN = ['timeout', 'rounds', 'script', 'workspace'] as const;

async function resumeAsSuite(suite: string, flags: Flags, context: Context): Promise<number> {
  const misplaced = FOR_ONE_RUN.find((name) => flags[name] !== undefined);
  if (misplaced) {
    const hint = 'All the trials of a suite run alike. Drop it, or name one run by its id.';
    throw usageError('bad_flag', `--${misplaced} cannot change a suite`, hint);
  }
  const { resumeSuite } = await import('../../suite/index.js');
  const { suiteHooks, conclude } = await import('../live-suite.js');
  const result = await resumeSuite({ ...asOptions(flags), suite, ...suiteHooks(context) });
  return conclude(context.terminal, result, flags.runsDir);
}

export const resumeCommand: CommandSpec<Flags> = {
  usage: 'resume <run>',
  summary: 'continue an interrupted run or suite',
  examples: ['dogfood resume last', 'dogfood resume long-01 --rounds 40 --provider-env MY_API_KEY'],
  flags: [
    ...ROUND_FLAGS,
    flag('--workspace <dir>', 'the folder, again, of a run that worked in place'),
    JOBS_FLAG,
    TOTAL_COST_FLAG,
    ...IMAGE_FLAGS,
    ...GRANT_FLAGS,
  ],
  async action([run = ''], flags, context) {
    const suite = (await import('../../suite/index.js')).findSuite(run, flags);
    if (suite) return resumeAsSuite(suite.dir, flags, context);
    if (flags.maxTotalCost !== undefined) {
      throw usageError('bad_flag', '--max-total-cost is for a suite', 'For one run, set max_cost under [model].');
    }
    const { resumeRun } = await import('../../commands/resume.js');
    const { liveHooks, showOutcome } = await import('../live.js');
    const result = await resumeRun({ ...asOptions(flags), run, ...liveHooks(context) });
    showOutcome(context.terminal, result);
    return EXIT_FOR_VERDICT[result.verdict];
  },
};
