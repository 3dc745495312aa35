import { BUILD } from '../../../options/commands/project.js';
import type { CommandSpec } from '../../command.js';
import { warningLines } from '../../views/notes.js';
import { imageSpans } from '../../views/run.js';

export const buildCommand: CommandSpec<typeof BUILD> = {
  declaration: BUILD,
  summary: 'build the labelled image, unless one of this very source exists',
  examples: ['dogfood build --image myagent-dogfood:local'],
  async action(options, context) {
    const { build } = await import('../../../commands/image.js');
    const { progressHooks } = await import('../../live.js');
    const result = await build({ ...options, ...progressHooks(context) });
    context.terminal.note(...result.warnings.flatMap(warningLines));
    context.terminal.result(result, () => [[result.built ? 'built ' : 'nothing to build: ', ...imageSpans(result)]]);
    return 0;
  },
};
