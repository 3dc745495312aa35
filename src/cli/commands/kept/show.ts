import { SHOW } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import { runDetails } from '../../views/details.js';
import { field } from '../../views/layout.js';
import { warningLines } from '../../views/notes.js';

export const showCommand: CommandSpec<typeof SHOW> = {
  declaration: SHOW,
  summary: 'show a run, with the curve of its rounds, or a suite',
  examples: ['dogfood show last'],
  async action(options, { terminal }) {
    const { run } = options;
    const suite = run === 'last' ? undefined : (await import('../../../suite/index.js')).findSuite(run, options);
    if (suite) {
      const { suiteLines } = await import('../../views/suite.js');
      terminal.result(suite, () => suiteLines(suite, options.runsDir));
      return 0;
    }
    const result = (await import('../../../commands/kept/runs.js')).show(options);
    const { runSummary } = await import('../../views/summary.js');
    terminal.result(result, () => [
      ...runSummary(result, { depth: { tests: 20, lines: 12 } }),
      ...field('state', result.state === 'finished' ? undefined : result.state),
      ...runDetails(result),
      ...result.warnings.flatMap(warningLines),
    ]);
    return 0;
  },
};
