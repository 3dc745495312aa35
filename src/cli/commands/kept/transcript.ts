import { TRANSCRIPT } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';

export const transcriptCommand: CommandSpec<typeof TRANSCRIPT> = {
  declaration: TRANSCRIPT,
  summary: 'show what the model and the tools said; with two runs, where they part',
  examples: ['dogfood transcript last', 'dogfood transcript last --step 12', 'dogfood transcript good-run last'],
  async action(options, { terminal }) {
    const { full = false, step } = options;
    const result = (await import('../../../commands/kept/transcript.js')).transcript(options);
    const { transcriptLines } = await import('../../transcript/conversation.js');
    const { stepLines } = await import('../../transcript/step.js');
    const { comparisonLines, replayLines } = await import('../../transcript/divergence.js');
    if (step !== undefined && result.step) {
      const { step: found } = result;
      terminal.result({ id: result.id, step: found }, () => stepLines(found, step, { full: true }));
    } else if (result.against) {
      const { against: other } = result;
      terminal.result(result, () => comparisonLines(result, other, { full }));
    } else {
      terminal.result(result, () => [...transcriptLines(result, { full }), ...replayLines(result, { full })]);
    }
    return 0;
  },
};
