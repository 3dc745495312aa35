import { dirname } from 'node:path';
import type { DroppedCommit, ImportedCommit } from '../../../commands/import/commit/index.js';
import { listSome, plural } from '../../../core/text/format.js';
import { IMPORT_COMMIT } from '../../../options/commands/project.js';
import type { CommandSpec } from '../../command.js';
import { type Line, paint } from '../../terminal.js';
import { field, shortPath } from '../../views/layout.js';
import { warningLines } from '../../views/notes.js';
import { reasonLines } from '../../views/run.js';
import { talliesText } from '../running/check.js';

function logLines([first]: string[]): Line[] {
  return field('logs', first && shortPath(dirname(first)));
}

function importedLines(one: ImportedCommit): Line[] {
  return [
    [one.sound ? paint('green', 'IMPORTED') : paint('red', 'FAULTY'), `  ${shortPath(one.fixture)}`],
    ...reasonLines(one.faults),
    ...field('command', one.command),
    ...field('tests', talliesText(one)),
    ...field('optional', listSome(one.optional)),
    ...(one.sound ? [] : logLines(one.logs)),
    ...one.warnings.flatMap(warningLines),
  ];
}

/** Most commits of a range are dropped for a few reasons, so each hint is given once. */
function droppedLines(dropped: DroppedCommit[]): Line[] {
  const reasons = dropped.flatMap((one) => one.reasons);
  const firstWith = new Map(reasons.toReversed().map((reason) => [reason.hint, reason]));
  return dropped.flatMap(({ commit, title, reasons: own, logs }) => [
    [paint('yellow', 'DROPPED'), `  ${commit.slice(0, 8)} ${title}`],
    ...reasonLines(own.map((reason) => (firstWith.get(reason.hint) === reason ? reason : { ...reason, hint: '' }))),
    ...logLines(logs),
  ]);
}

function imageAdvice(image: string): string {
  return `Runs need that image too: set image = "${image}" under [verify] in each fixture.toml.`;
}

export const importCommitCommand: CommandSpec<typeof IMPORT_COMMIT> = {
  declaration: IMPORT_COMMIT,
  summary: 'make a fixture of each commit: its tests are hidden, and the rest is the solution',
  examples: [
    'dogfood import commit 3f2a91c --repo ../shop --out fixtures',
    "dogfood import commit v2.0..main --repo ../shop --out fixtures --verify 'npx jest'",
  ],
  async action(options, context) {
    const { importCommit } = await import('../../../commands/import/commit/index.js');
    const { progressHooks } = await import('../../live.js');
    const result = await importCommit({ ...options, ...progressHooks(context) });
    const { imported, dropped } = result;
    context.terminal.result(result, () => [
      ...droppedLines(dropped),
      ...imported.flatMap(importedLines),
      `Imported ${imported.length} of ${plural(imported.length + dropped.length, 'commit')}.`,
      ...(options.image && imported.length > 0 ? [imageAdvice(options.image)] : []),
    ]);
    const complete = imported.length > 0 && imported.every(({ sound }) => sound) && !dropped.some(({ named }) => named);
    return complete ? 0 : 1;
  },
};
