import type { CleanOptions } from '../../commands/clean.js';
import { type CommandSpec, flag } from '../command.js';
import { BACKEND_FLAG } from '../flags.js';

export const cleanCommand: CommandSpec<CleanOptions> = {
  usage: 'clean',
  summary: 'remove what crashes left on the engine',
  examples: ['dogfood clean --images --dry-run'],
  flags: [
    BACKEND_FLAG,
    flag('--images', "also this project's old images, but none that a kept run needs"),
    flag('--cache', 'also the cached baselines, repositories, file digests and copies of the subject'),
    flag('--dry-run', 'only say what would go'),
  ],
  async action(_args, flags, { terminal }) {
    const result = await (await import('../../commands/clean.js')).clean(flags);
    const verb = flags.dryRun ? 'would remove' : 'removed';
    const lines = Object.entries(result).flatMap(([kind, all]) =>
      all.map((one) => `${verb} ${kind.slice(0, -1)} ${one}`),
    );
    terminal.result(result, () => (lines.length > 0 ? lines : ['Nothing to clean.']));
    return 0;
  },
};
