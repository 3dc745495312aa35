import type { ResumeOptions } from '../../run/resume.js';
import { type CommandSpec, flag } from '../command.js';
import { EXIT_FOR_VERDICT } from '../exit.js';
import { asOptions, GRANT_FLAGS, IMAGE_FLAGS, ROUND_FLAGS, type SpeltFlags } from '../flags.js';

export const resumeCommand: CommandSpec<ResumeOptions & SpeltFlags> = {
  usage: 'resume <run>',
  summary: 'continue an interrupted run or suite',
  examples: ['dogfood resume last', 'dogfood resume long-01 --rounds 40 --provider-env MY_API_KEY'],
  flags: [
    ...ROUND_FLAGS,
    flag('--workspace <dir>', 'the folder, again, of a run that worked in place'),
    ...IMAGE_FLAGS,
    ...GRANT_FLAGS,
  ],
  async action([run = ''], flags, context) {
    const { resumeRun } = await import('../../run/resume.js');
    const { liveHooks, showOutcome } = await import('../live.js');
    const result = await resumeRun({ ...asOptions(flags), run, ...liveHooks(context) });
    showOutcome(context.terminal, result);
    return EXIT_FOR_VERDICT[result.verdict];
  },
};
