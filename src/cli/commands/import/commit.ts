import { dirname } from 'node:path';
import type { DroppedCommit, ImportCommitOptions, ImportedCommit } from '../../../commands/import/commit/index.js';
import { listSome, plural } from '../../../core/text.js';
import { type CommandSpec, flag, repeatable } from '../../command.js';
import { IMAGE_FLAGS, SANDBOX_FLAGS } from '../../flags.js';
import { type Line, paint } from '../../terminal.js';
import { field, shortPath } from '../../views/layout.js';
import { warningLines } from '../../views/notes.js';
import { reasonLines } from '../../views/run.js';
import { talliesText } from '../check.js';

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

export const importCommitCommand: CommandSpec<ImportCommitOptions> = {
  usage: 'commit <rev...>',
  summary: 'make a fixture of each commit: its tests are hidden, and the rest is the solution',
  examples: [
    'dogfood import commit 3f2a91c --repo ../shop --out fixtures',
    "dogfood import commit v2.0..main --repo ../shop --out fixtures --verify 'npx jest'",
  ],
  flags: [
    () => flag('--out <dir>', 'the folder that gets the fixtures')().makeOptionMandatory(),
    flag('--repo <dir>', 'the repository to read (default: here)'),
    flag('--verify <command>', 'the shell line that runs the tests (default: detected)'),
    repeatable('--hidden <glob>', 'further files that are tests or, after !, that are not'),
    flag('--repeat <n>', 'run the tests this often, to expose flaky ones; default 2'),
    flag('--keep-faulty', 'also write the fixtures that fail the check'),
    ...IMAGE_FLAGS,
    ...SANDBOX_FLAGS,
  ],
  async action(revs, flags, context) {
    const { importCommit } = await import('../../../commands/import/commit/index.js');
    const { progressHooks } = await import('../../live.js');
    const result = await importCommit({ ...flags, revs, ...progressHooks(context) });
    const { imported, dropped } = result;
    context.terminal.result(result, () => [
      ...droppedLines(dropped),
      ...imported.flatMap(importedLines),
      `Imported ${imported.length} of ${plural(imported.length + dropped.length, 'commit')}.`,
      ...(flags.image && imported.length > 0 ? [imageAdvice(flags.image)] : []),
    ]);
    const complete = imported.length > 0 && imported.every(({ sound }) => sound) && !dropped.some(({ named }) => named);
    return complete ? 0 : 1;
  },
};
