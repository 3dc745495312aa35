import { plural } from '../../../core/text/format.js';
import { IMPORT_SWE_BENCH } from '../../../options/commands/project.js';
import type { CommandSpec } from '../../command.js';
import { type Line, paint } from '../../terminal.js';
import { shortPath } from '../../views/layout.js';

export const importSweBenchCommand: CommandSpec<typeof IMPORT_SWE_BENCH> = {
  declaration: IMPORT_SWE_BENCH,
  summary: 'make a fixture of each SWE-bench row in a JSON or JSON Lines file',
  examples: ['dogfood import swe-bench verified.jsonl --out fixtures/swe --id sympy__sympy-24661'],
  async action(options, { terminal, signal }) {
    const { importSweBench } = await import('../../../commands/import/swe-bench/index.js');
    const result = await importSweBench({ ...options, signal });
    const { imported, refused } = result;
    terminal.result(result, () => [
      ...refused.map(({ id, reason }): Line => [paint('yellow', 'REFUSED'), `  ${id} ${reason}`]),
      `Imported ${imported.length} of ${plural(imported.length + refused.length, 'row')} into ${shortPath(options.out)}.`,
    ]);
    return refused.length === 0 ? 0 : 1;
  },
};
