import { RM } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';

export const rmCommand: CommandSpec<typeof RM> = {
  declaration: RM,
  summary: 'remove runs, or suites with their runs',
  examples: ['dogfood rm last'],
  async action(options, { terminal }) {
    const result = await (await import('../../../commands/kept/rm.js')).rm(options);
    terminal.result(result, () => result.runs.map(({ id }) => `${options.dryRun ? 'would remove' : 'removed'} ${id}`));
    return 0;
  },
};
