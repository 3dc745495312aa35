import type { Cleaned } from '../../../commands/kept/clean.js';
import { CLEAN } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';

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

export const cleanCommand: CommandSpec<typeof CLEAN> = {
  declaration: CLEAN,
  summary: 'remove what crashes left on the engine, and old runs if asked',
  examples: ['dogfood clean --images --dry-run', 'dogfood clean --older-than 30d --keep-last 20'],
  async action(options, { terminal, signal }) {
    const onProgress = (line: string): void => terminal.say([line]);
    const result = await (await import('../../../commands/kept/clean.js')).clean({ ...options, signal, onProgress });
    terminal.result(result, () => view(result, options.dryRun));
    return 0;
  },
};
