import type { ExportOptions } from '../../commands/export.js';
import { type CommandSpec, flag } from '../command.js';
import { warningLines } from '../views/notes.js';

export const exportCommand: CommandSpec<ExportOptions> = {
  usage: 'export <run...>',
  summary: "print what runs or suites changed as predictions, for a benchmark's own harness",
  examples: ['dogfood export last --format swe-bench > predictions.jsonl'],
  flags: [() => flag('--format <name>', 'the form to print: swe-bench')().makeOptionMandatory()],
  async action(runs, flags, { terminal, signal }) {
    const result = await (await import('../../commands/export.js')).exportRuns({ ...flags, runs, signal });
    if (terminal.mode === 'json') terminal.json(result);
    else for (const prediction of result.predictions) terminal.json(prediction);
    terminal.note(...result.warnings.flatMap(warningLines));
    return 0;
  },
};
