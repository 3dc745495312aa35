import { dirname } from 'node:path';
import type { CheckOptions, FixtureCheck } from '../../commands/check.js';
import { type CommandSpec, flag } from '../command.js';
import { IMAGE_FLAGS, PROVIDER_ENV_FLAG, SANDBOX_FLAGS, TEST_FLAGS } from '../flags.js';
import { type Line, paint } from '../terminal.js';
import { field, shortPath } from '../views/layout.js';
import { warningLines } from '../views/notes.js';
import { countsText, reasonLines } from '../views/run.js';

export function talliesText({ shipped, solved }: FixtureCheck): string {
  const tallies = Object.entries({ 'as shipped': shipped, 'with its solution': solved }).flatMap(([when, counts]) =>
    counts && counts.passed + counts.failed > 0 ? [`${countsText(counts)} ${when}`] : [],
  );
  return tallies.join(', ');
}

function optionalLines(optional: string[]): Line[] {
  if (optional.length === 0) return [];
  return [
    ...field('to mend', 'if these tests need not pass, put this line under [verify] in fixture.toml:'),
    `optional = [${optional.map((pattern) => JSON.stringify(pattern)).join(', ')}]`,
  ];
}

function view(checked: FixtureCheck): Line[] {
  const { fixture, sound, faults, warnings, optional, logs } = checked;
  const shownLogs = sound ? logs.slice(0, 1).map(dirname) : logs;
  return [
    [sound ? paint('green', 'SOUND') : paint('red', 'FAULTY'), `  ${shortPath(fixture)}`],
    ...reasonLines(faults),
    ...field('tests', talliesText(checked)),
    ...shownLogs.flatMap((path, at) => field(at === 0 ? 'logs' : '', shortPath(path))),
    ...optionalLines(optional),
    ...warnings.flatMap(warningLines),
  ];
}

export const checkCommand: CommandSpec<CheckOptions> = {
  usage: 'check <fixture...>',
  summary: 'check that fixtures fail as shipped, pass with their solution and are not flaky',
  examples: ['dogfood check fixtures/taskqueue fixtures/ledger'],
  flags: [
    flag('--repeat <n>', 'run the tests this often, to expose flaky ones; default 2'),
    ...TEST_FLAGS,
    ...IMAGE_FLAGS,
    ...SANDBOX_FLAGS,
    PROVIDER_ENV_FLAG,
  ],
  async action(fixtures, flags, context) {
    const { check } = await import('../../commands/check.js');
    const { progressHooks } = await import('../live.js');
    const result = await check({ ...flags, fixtures, ...progressHooks(context) });
    context.terminal.result(result, () => [...result.fixtures.flatMap(view), ...result.warnings.flatMap(warningLines)]);
    return result.fixtures.every(({ sound }) => sound) ? 0 : 1;
  },
};
