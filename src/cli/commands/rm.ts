import type { PlaceOptions } from '../../context/options.js';
import type { CommandSpec } from '../command.js';

export const rmCommand: CommandSpec<PlaceOptions> = {
  usage: 'rm <run...>',
  summary: 'remove runs, or suites with their runs',
  examples: ['dogfood rm last'],
  async action(runs, flags, { terminal }) {
    const result = await (await import('../../commands/runs.js')).rm({ ...flags, runs });
    terminal.result(result, () => result.runs.map(({ id }) => `removed ${id}`));
    return 0;
  },
};
