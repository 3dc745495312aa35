import type { BuildOptions } from '../../commands/image.js';
import { type CommandSpec, flag } from '../command.js';
import { warningLines } from '../views/notes.js';
import { imageSpans } from '../views/run.js';

export const buildCommand: CommandSpec<BuildOptions> = {
  usage: 'build',
  summary: 'build the labelled image, unless one of this very source exists',
  examples: ['dogfood build --image myagent-dogfood:local'],
  flags: [flag('--image <name>', 'the name to give it'), flag('--build', 'build even then')],
  async action(_args, flags, context) {
    const { build } = await import('../../commands/image.js');
    const { progressHooks } = await import('../live.js');
    const result = await build({ ...flags, ...progressHooks(context) });
    context.terminal.note(...result.warnings.flatMap(warningLines));
    context.terminal.result(result, () => [[result.built ? 'built ' : 'nothing to build: ', ...imageSpans(result)]]);
    return 0;
  },
};
