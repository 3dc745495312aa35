import type { ImportSweBenchOptions } from '../../../commands/import/swe-bench/index.js';
import { plural } from '../../../core/text.js';
import { type CommandSpec, flag, repeatable } from '../../command.js';
import { type Line, paint } from '../../terminal.js';
import { shortPath } from '../../views/layout.js';

export const importSweBenchCommand: CommandSpec<Omit<ImportSweBenchOptions, 'ids'> & { id?: string[] }> = {
  usage: 'swe-bench <file>',
  summary: 'make a fixture of each SWE-bench row in a JSON or JSON Lines file',
  examples: ['dogfood import swe-bench verified.jsonl --out fixtures/swe --id sympy__sympy-24661'],
  flags: [
    () => flag('--out <dir>', 'the folder that gets the fixtures')().makeOptionMandatory(),
    repeatable('--id <id>', 'only the row with this instance_id'),
  ],
  async action([file = ''], { id, out }, { terminal, signal }) {
    const { importSweBench } = await import('../../../commands/import/swe-bench/index.js');
    const result = await importSweBench({ file, out, ids: id, signal });
    const { imported, refused } = result;
    terminal.result(result, () => [
      ...refused.map(({ id, reason }): Line => [paint('yellow', 'REFUSED'), `  ${id} ${reason}`]),
      `Imported ${imported.length} of ${plural(imported.length + refused.length, 'row')} into ${shortPath(out)}.`,
    ]);
    return refused.length === 0 ? 0 : 1;
  },
};
