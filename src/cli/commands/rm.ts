import type { RmOptions } from '../../commands/rm.js';
import { type CommandSpec, flag } from '../command.js';

export const rmCommand: CommandSpec<RmOptions> = {
  usage: 'rm <run...>',
  summary: 'remove runs, or suites with their runs',
  examples: ['dogfood rm last'],
  flags: [
    flag('--dry-run', 'only list what would be removed'),
    flag('--force', 'also remove what a dogfood on another machine has locked'),
  ],
  async action(runs, flags, { terminal }) {
    const result = await (await import('../../commands/rm.js')).rm({ ...flags, runs });
    terminal.result(result, () => result.runs.map(({ id }) => `${flags.dryRun ? 'would remove' : 'removed'} ${id}`));
    return 0;
  },
};
