import { errnoOf, usageError } from '../../core/errors.js';
import type { ReportFormat, ReportOptions } from '../../report/index.js';
import { type CommandSpec, flag } from '../command.js';
import { EXIT_FOR_VERDICT } from '../exit.js';
import type { Terminal } from '../terminal.js';
import { field, shortPath } from '../views/layout.js';
import { GATE_FLAG } from './suite.js';

type Destinations = Partial<Record<ReportFormat, string>>;
type Flags = ReportOptions & Destinations;

const FORMATS: ReportFormat[] = ['html', 'markdown', 'junit'];
const STDOUT = '-';

function destinations(flags: Destinations, { mode }: Terminal): { files?: Destinations; piped?: ReportFormat } {
  const asked = FORMATS.filter((format) => flags[format] !== undefined);
  const [piped, ...more] = asked.filter((format) => flags[format] === STDOUT);
  if (more.length > 0 || (piped && mode !== 'text')) {
    throw usageError('bad_flag', 'stdout can take only one format', 'Name a file for the others.');
  }
  const files = Object.fromEntries(asked.filter((format) => format !== piped).map((format) => [format, flags[format]]));
  return asked.length > 0 ? { files, piped } : {};
}

function unlessReaderLeft(error: unknown): void {
  if (errnoOf(error) !== 'EPIPE') throw error;
}

export const reportCommand: CommandSpec<Flags> = {
  usage: 'report <run...>',
  summary: 'write a page, Markdown or JUnit XML for runs and suites',
  examples: ['dogfood report last', 'dogfood report last --markdown - --junit junit.xml'],
  flags: [
    flag('--html <file>', 'one self-contained page (default: .dogfood/report.html)'),
    flag('--markdown <file>', 'for a pull request or a job summary; - is stdout'),
    flag('--junit <file>', 'JUnit XML'),
    flag('--compare', 'set the second of two suites against the first'),
    GATE_FLAG,
  ],
  async action(targets, flags, { terminal }) {
    const { report } = await import('../../report/index.js');
    const { comparisonLines, gateLines, summaryLines } = await import('../views/suite.js');
    const { files, piped } = destinations(flags, terminal);
    const result = await report({ ...flags, targets, files });
    const { summary, comparison, caveats, gate } = result;
    // A reader that leaves early, such as `head`, must not decide the exit code.
    if (piped) await terminal.pass(process.stdout, result.render(piped)).catch(unlessReaderLeft);
    else {
      terminal.result(result, () => [
        ...(comparison ? comparisonLines(comparison) : summaryLines(summary, caveats)),
        ...gateLines(gate),
        ...Object.entries(result.files).flatMap(([format, path]) => field(format, shortPath(path))),
      ]);
    }
    return gate ? EXIT_FOR_VERDICT[gate.verdict] : 0;
  },
};
