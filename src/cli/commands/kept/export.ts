import { EXPORT } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import { warningLines } from '../../views/notes.js';

export const exportCommand: CommandSpec<typeof EXPORT> = {
  declaration: EXPORT,
  summary: "print what runs or suites changed as predictions, for a benchmark's own harness",
  examples: ['dogfood export last --format swe-bench > predictions.jsonl'],
  async action(options, { terminal, signal }) {
    const result = await (await import('../../../commands/kept/export.js')).exportRuns({ ...options, signal });
    if (terminal.mode === 'json') terminal.json(result);
    else for (const prediction of result.predictions) terminal.json(prediction);
    terminal.note(...result.warnings.flatMap(warningLines));
    return 0;
  },
};
