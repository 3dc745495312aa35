import { RESUME } from '../../../options/commands/running.js';
import { RESUME_SUITE } from '../../../options/commands/suites.js';
import { type Declaration, namesIn } from '../../../options/declare.js';
import { refuseUnused } from '../../../options/parse.js';
import { ONE_RUN } from '../../../options/shared.js';
import type { CommandSpec } from '../../command.js';
import { EXIT_FOR_VERDICT } from '../../exit.js';

// One command for two functions. Which of them is meant shows only in what the argument names.

const { suite, ...forSuites } = RESUME_SUITE.options;
const run = { ...ONE_RUN, help: 'a run or a suite: its id, its folder, or `last`' };
const declaration = { ...RESUME, options: { ...RESUME.options, ...forSuites, run } };

function flagsMissingIn({ options }: Declaration): string[] {
  return namesIn(declaration.options).filter((name) => name !== 'run' && !(name in options));
}

const A_SUITE = {
  phrase: 'to a suite',
  refuses: flagsMissingIn(RESUME_SUITE),
  hint: 'All the trials of a suite run alike. To change one run, name it by its id.',
};

const A_RUN = {
  phrase: 'to one run',
  refuses: flagsMissingIn(RESUME),
  hint: 'That is for a suite. The budget of one run is max_cost under [model].',
};

export const resumeCommand: CommandSpec<typeof declaration> = {
  declaration,
  summary: 'continue an interrupted run or suite',
  examples: ['dogfood resume last', 'dogfood resume long-01 --rounds 40 --provider-env MY_API_KEY'],
  async action(options, context) {
    const { findSuite, resumeSuite } = await import('../../../suite/index.js');
    const found = findSuite(options.run, options);
    refuseUnused(declaration.options, found ? A_SUITE : A_RUN, options, 'flag');
    if (found) {
      const { suiteHooks, conclude } = await import('../../live-suite.js');
      const result = await resumeSuite({ ...options, suite: found.dir, ...suiteHooks(context) });
      return conclude(context.terminal, result, options.runsDir);
    }
    const { resumeRun } = await import('../../../commands/resume.js');
    const { liveHooks, showOutcome } = await import('../../live.js');
    const result = await resumeRun({ ...options, ...liveHooks(context) });
    showOutcome(context.terminal, result);
    return EXIT_FOR_VERDICT[result.verdict];
  },
};
