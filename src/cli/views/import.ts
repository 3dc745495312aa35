import { dirname } from 'node:path';
import type {
  DropGroup,
  DroppedCommit,
  ImportCommitResult,
  ImportEvent,
  ImportedCommit,
  ImportHooks,
} from '../../commands/import/commit/result.js';
import { listSome, plural } from '../../core/text/format.js';
import type { Context } from '../command.js';
import { talliesText } from '../commands/running/check.js';
import { progressHooks } from '../live.js';
import { type Line, paint } from '../terminal.js';
import { field, shortPath, table } from './layout.js';
import { warningLines } from './notes.js';
import { reasonLines } from './run.js';
import { barText, StatusLine } from './status.js';
import { judgeText } from './summary.js';

/** Shows an import as it happens: a line for each commit and, on a terminal, a bar below them. `end` takes that away. */
export function importProgress(context: Context): { hooks: ImportHooks; end(): void } {
  const count = { all: 0, done: 0, imported: 0, running: 0 };
  const status = new StatusLine(
    (elapsed) => `${barText(count.done, count.all)}, ${count.imported} imported, ${count.running} running, ${elapsed}`,
  );
  const { onProgress, signal } = progressHooks(context);

  function above(print: () => void): void {
    status.hide();
    print();
    if (count.running > 0) status.show();
  }

  function follow(event: ImportEvent): void {
    if (event.type === 'import.started') count.all = event.commits;
    if (event.type === 'commit.started') count.running++;
    if (event.type !== 'commit.finished') return;
    count.running--;
    count.done++;
    if (!event.dropped) count.imported++;
    context.terminal.note([
      paint('dim', `[${String(count.done).padStart(String(count.all).length)}/${count.all}] `),
      paint(event.dropped ? 'dim' : 'green', `${(event.dropped ?? 'imported').padEnd(18)} `),
      `${event.commit.slice(0, 8)} ${event.title}`,
    ]);
  }

  return {
    hooks: {
      signal,
      onProgress: (line) => above(() => onProgress?.(line)),
      onEvent: (event) => above(() => follow(event)),
    },
    end: () => status.hide(),
  };
}

function logLines([first]: string[]): Line[] {
  return field('logs', first && shortPath(dirname(first)));
}

function importedLines(one: ImportedCommit): Line[] {
  const { moved, relies_on, described_by } = one;
  return [
    [one.sound ? paint('green', 'IMPORTED') : paint('red', 'FAULTY'), `  ${shortPath(one.fixture)}`],
    ...reasonLines(one.faults),
    ...field('command', one.command),
    ...field('tests', talliesText(one)),
    ...field('optional', listSome(one.optional)),
    ...field('hidden', moved.hidden.length > 0 ? `also ${listSome(moved.hidden)}, which only the tests use` : ''),
    ...field('source', moved.solution.length > 0 ? `also ${listSome(moved.solution)}, though named like tests` : ''),
    ...field('prompt', described_by && paint('yellow', `model-written, by ${described_by}`)),
    ...field('names', listSome(relies_on)),
    ...(one.sound ? [] : logLines(one.logs)),
    ...one.warnings.flatMap(warningLines),
  ];
}

/** Most commits of a range are dropped for these, and the closing table says all that there is to say of them. */
const PLAIN_REASONS = new Set(['no_tests', 'only_tests', 'merge', 'exists']);

function needsDetail({ named, reasons }: DroppedCommit): boolean {
  return named || !reasons.every(({ code }) => PLAIN_REASONS.has(code));
}

/** Each hint is given once, and not at all if the closing table has it. */
function droppedLines(dropped: DroppedCommit[], groups: DropGroup[]): Line[] {
  const given = new Set<string | undefined>(groups.map(({ hint }) => hint));
  const once = (hint: string | undefined): string | undefined =>
    given.has(hint) ? undefined : given.add(hint) && hint;
  return dropped.flatMap(({ commit, title, reasons, logs }) => [
    [paint('yellow', 'DROPPED'), `  ${commit.slice(0, 8)} ${title}`],
    ...reasonLines(reasons.map((reason) => ({ ...reason, hint: once(reason.hint) }))),
    ...logLines(logs),
  ]);
}

function dropTable(groups: DropGroup[]): Line[] {
  const rows = groups.map(({ code, commits, hint }) => [code, String(commits.length), hint]);
  return rows.length > 0 ? ['', ...table(['DROPPED AS', 'COMMITS', 'TO BRING THEM BACK'], rows), ''] : [];
}

const READ_THE_PROMPTS =
  "Read each prompt.md: a commit's message may say too little to solve its task. --describe has a model write it.";

export function importLines({ imported, dropped, dropped_by_reason, judge_usage }: ImportCommitResult): Line[] {
  const earlier = dropped.filter(({ reasons }) => reasons[0]?.code === 'exists').length;
  const flagged = imported.filter(({ warnings }) => warnings.some(({ code }) => code === 'quotes_fix')).length;
  const remarks = [
    earlier > 0 && ` ${earlier} had been imported before.`,
    flagged > 0 && ` ${plural(flagged, 'prompt')} may give the fix away.`,
  ];
  return [
    ...droppedLines(dropped.filter(needsDetail), dropped_by_reason),
    ...imported.flatMap(importedLines),
    ...dropTable(dropped_by_reason),
    `Imported ${imported.length} of ${plural(imported.length + dropped.length, 'commit')}.${remarks.filter(Boolean).join('')}`,
    ...(imported.some(({ described_by }) => !described_by) ? [paint('dim', READ_THE_PROMPTS)] : []),
    ...(judge_usage ? [`The descriptions took ${judgeText(judge_usage)}.`] : []),
  ];
}
