import type { ImportCommitResult } from '../../../commands/import/commit/result.js';
import { IMPORT_COMMIT } from '../../../options/commands/project.js';
import type { CommandSpec } from '../../command.js';

function imageAdvice(image: string): string {
  return `Runs need that image too: set image = "${image}" under [verify] in each fixture.toml.`;
}

/** An import that starts again has done its work even if the one before it had written every fixture. */
function isComplete({ imported, dropped }: ImportCommitResult): boolean {
  const hasFixtures = imported.length > 0 || dropped.some(({ reasons }) => reasons[0]?.code === 'exists');
  return hasFixtures && imported.every(({ sound }) => sound) && !dropped.some(({ named }) => named);
}

export const importCommitCommand: CommandSpec<typeof IMPORT_COMMIT> = {
  declaration: IMPORT_COMMIT,
  summary: 'make a fixture of each commit: its tests are hidden, and the rest is the solution',
  examples: [
    'dogfood import commit 3f2a91c --repo ../shop --out fixtures',
    "dogfood import commit v2.0..main --repo ../shop --out fixtures --verify 'npx jest'",
  ],
  async action(options, context) {
    const { importCommit } = await import('../../../commands/import/commit/index.js');
    const { importLines, importProgress } = await import('../../views/import.js');
    const { hooks, end } = importProgress(context);
    const result = await importCommit({ ...options, ...hooks }).finally(() => {
      end();
      if (context.signal.aborted) context.terminal.note('To go on from here, run the same command again.');
    });
    const advice = options.image && result.imported.length > 0 ? [imageAdvice(options.image)] : [];
    context.terminal.result(result, () => [...importLines(result), ...advice]);
    return isComplete(result) ? 0 : 1;
  },
};
