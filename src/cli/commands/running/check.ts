import { dirname } from 'node:path';
import type { FixtureCheck } from '../../../commands/check/check.js';
import { CHECK } from '../../../options/commands/running.js';
import type { TestCounts } from '../../../record/run/tests.js';
import { rewardsText } from '../../../stats/wording.js';
import type { CommandSpec } from '../../command.js';
import { type Line, paint } from '../../terminal.js';
import { field, shortPath } from '../../views/layout.js';
import { warningLines } from '../../views/notes.js';
import { countsText, reasonLines } from '../../views/run.js';

export function talliesText({ shipped, solved }: FixtureCheck): string {
  const total = (counts: TestCounts | null): number => (counts ? counts.passed + counts.failed : 0);
  // Tests whose file cannot be loaded without the solution are in no count of their own.
  const notRun = (counts: TestCounts): number => Math.max(0, total(solved) - total(counts));
  const tallies = Object.entries({ 'as shipped': shipped, 'with its solution': solved }).flatMap(([when, counts]) =>
    counts && total(counts) > 0 ? [`${countsText(counts, notRun(counts))} ${when}`] : [],
  );
  return tallies.join(', ');
}

function rewardLines({ rewards: { shipped, solved } = {} }: FixtureCheck): Line[] {
  return [
    ...field('rewards', shipped && `${rewardsText(shipped)} as shipped`),
    ...field(shipped ? '' : 'rewards', solved && `${rewardsText(solved)} with its solution`),
  ];
}

function assertionLines({ assertions = [] }: FixtureCheck): Line[] {
  const tallies = Object.entries({ shipped: 'if the subject does nothing', solved: 'with its solution' } as const);
  const texts = tallies.flatMap(([state, when]) => {
    const outcomes = assertions.flatMap((one) => one[state as 'shipped' | 'solved'] ?? []);
    const held = outcomes.filter((outcome) => outcome === 'passed');
    return outcomes.length > 0 ? `${held.length}/${outcomes.length} hold ${when}` : [];
  });
  const open = assertions.filter(({ needs_model }) => needs_model).map(({ name }) => name);
  return [
    ...field('assert', texts.join(', ')),
    ...open.flatMap((name, at) => field(at === 0 ? 'untried' : '', name, paint('dim', ' (needs a run with a model)'))),
  ];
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
    ...rewardLines(checked),
    ...assertionLines(checked),
    ...shownLogs.flatMap((path, at) => field(at === 0 ? 'logs' : '', shortPath(path))),
    ...optionalLines(optional),
    ...warnings.flatMap(warningLines),
  ];
}

export const checkCommand: CommandSpec<typeof CHECK> = {
  declaration: CHECK,
  summary: 'check that fixtures fail as shipped, pass with their solution and are not flaky',
  examples: ['dogfood check fixtures/taskqueue fixtures/ledger'],
  async action(options, context) {
    const { check } = await import('../../../commands/check/check.js');
    const { progressHooks } = await import('../../live.js');
    const result = await check({ ...options, ...progressHooks(context) });
    context.terminal.result(result, () => [...result.fixtures.flatMap(view), ...result.warnings.flatMap(warningLines)]);
    return result.fixtures.every(({ sound }) => sound) ? 0 : 1;
  },
};
