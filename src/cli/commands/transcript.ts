import type { TranscriptOptions } from '../../commands/transcript.js';
import { usageError } from '../../core/errors.js';
import { type CommandSpec, flag } from '../command.js';

type Flags = TranscriptOptions & { full?: boolean; step?: string };

export const transcriptCommand: CommandSpec<Flags> = {
  usage: 'transcript <run> [other]',
  summary: 'show what the model and the tools said; with two runs, where they part',
  examples: ['dogfood transcript last', 'dogfood transcript last --step 12', 'dogfood transcript good-run last'],
  flags: [flag('--full', 'fold nothing'), flag('--step <n>', 'show only this step, whole')],
  async action([run = '', against], { full = false, step, ...flags }, { terminal }) {
    if (step !== undefined && against !== undefined) {
      throw usageError('bad_flag', '--step takes one run', 'Drop --step, or the second run.');
    }
    const result = (await import('../../commands/transcript.js')).transcript({ ...flags, run, against });
    const { findStep, transcriptLines } = await import('../transcript/conversation.js');
    const { stepLines } = await import('../transcript/step.js');
    const { comparisonLines, replayLines } = await import('../transcript/divergence.js');
    if (step !== undefined) {
      const found = findStep(result.trajectory, step);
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
