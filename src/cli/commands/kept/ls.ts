import type { RunSummary } from '../../../commands/kept/runs.js';
import { formatDuration } from '../../../core/text/units.js';
import { LS } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import { type Line, paint, type Span } from '../../terminal.js';
import { table, verdictSpan } from '../../views/layout.js';
import { countsText, joined } from '../../views/run.js';

function outcome({ state, verdict, stale, replay }: RunSummary): Span {
  const marks = joined(stale && 'stale image', replay && 'replayed', replay?.diverged_at && 'diverged');
  const marked = (text: string): string => (marks ? `${text} (${marks})` : text);
  if (state !== 'finished') return paint(state === 'running' ? 'cyan' : 'yellow', marked(state));
  return verdict ? verdictSpan(verdict, marked(verdict)) : paint('red', 'unreadable');
}

function view(runs: RunSummary[]): Line[] {
  if (runs.length === 0) return ['No runs yet. Make one with `dogfood run`.'];
  const row = (run: RunSummary): Span[] => [
    run.id,
    outcome(run),
    run.tests && (run.tests.passed || run.tests.failed || run.tests_not_run)
      ? countsText(run.tests, run.tests_not_run)
      : '-',
    run.fixture ?? '-',
    run.started_at?.slice(0, 19).replace('T', ' ') ?? '-',
    run.duration_ms === null ? '-' : formatDuration(run.duration_ms),
  ];
  return table(['run', 'verdict', 'tests', 'fixture', 'started (UTC)', 'took'], runs.map(row));
}

export const lsCommand: CommandSpec<typeof LS> = {
  declaration: LS,
  summary: 'list the runs',
  examples: ['dogfood ls --output json'],
  async action(options, { terminal }) {
    const { runs } = (await import('../../../commands/kept/runs.js')).ls(options);
    if (terminal.mode === 'jsonl') for (const run of runs) terminal.json(run);
    else terminal.result({ runs }, () => view(runs));
    return 0;
  },
};
