import type { Cleaned, CleanOptions } from '../../commands/clean.js';
import { type CommandSpec, flag } from '../command.js';
import { BACKEND_FLAG } from '../flags.js';

function view({ skipped = [], freed_bytes, ...removed }: Cleaned, dryRun = false): string[] {
  const verb = dryRun ? 'would remove' : 'removed';
  const lines = Object.entries(removed).flatMap(([kind, all]) =>
    all.map((one) => `${verb} ${kind.slice(0, -1)} ${one}`),
  );
  return [
    ...(lines.length > 0 ? lines : ['Nothing to clean.']),
    ...skipped.map(({ id, why }) => `skipped ${id}: ${why}`),
  ];
}

export const cleanCommand: CommandSpec<CleanOptions> = {
  usage: 'clean',
  summary: 'remove what crashes left on the engine, and old runs if asked',
  examples: ['dogfood clean --images --dry-run', 'dogfood clean --older-than 30d --keep-last 20'],
  flags: [
    BACKEND_FLAG,
    flag('--older-than <age>', 'also the runs and suites that ended longer ago than this, as in 30d'),
    flag('--keep-last <n>', 'also all runs and suites but the newest n. With --older-than, either keeps a run'),
    flag('--images', "also this project's old images, but none that a kept run needs"),
    flag('--cache', 'also the cached baselines, repositories, file digests and copies of the subject'),
    flag('--dry-run', 'only say what would go'),
  ],
  async action(_args, flags, { terminal, signal }) {
    const onProgress = (line: string): void => terminal.say([line]);
    const result = await (await import('../../commands/clean.js')).clean({ ...flags, signal, onProgress });
    terminal.result(result, () => view(result, flags.dryRun));
    return 0;
  },
};
