import type { PlaceOptions } from '../../context/options.js';
import type { CommandSpec } from '../command.js';
import { runDetails } from '../views/details.js';
import { field } from '../views/layout.js';
import { warningLines } from '../views/notes.js';

export const showCommand: CommandSpec<PlaceOptions> = {
  usage: 'show <run>',
  summary: 'show a run, with the curve of its rounds, or a suite',
  examples: ['dogfood show last'],
  async action([run = ''], flags, { terminal }) {
    const suite = run === 'last' ? undefined : (await import('../../suite/index.js')).findSuite(run, flags);
    if (suite) {
      const { suiteLines } = await import('../views/suite.js');
      terminal.result(suite, () => suiteLines(suite, flags.runsDir));
      return 0;
    }
    const result = (await import('../../commands/runs.js')).show({ ...flags, run });
    const { runSummary } = await import('../views/summary.js');
    terminal.result(result, () => [
      ...runSummary(result, { depth: { tests: 20, lines: 12 } }),
      ...field('state', result.state === 'finished' ? undefined : result.state),
      ...runDetails(result),
      ...result.warnings.flatMap(warningLines),
    ]);
    return 0;
  },
};
