import type { Scope } from '../src/core/async/scope.js';
import { DOCKER, Ground, TASKQUEUE } from './ground.js';
import { type Contender, race, time } from './race.js';

function compare(
  title: string,
  contenders: { baseline: Contender } & Record<string, Contender>,
  laps: number,
  warmUps?: number,
): void {
  const { baseline = Number.NaN, ...others } = race<string>(contenders, laps, warmUps);
  console.log(`${title} (median of ${laps}): baseline ${baseline.toFixed(0)} ms`);
  for (const [name, ms] of Object.entries(others))
    console.log(
      `  ${name} ${ms.toFixed(0)} ms, ${(ms / baseline).toFixed(2)}x, a difference of ${(ms - baseline).toFixed(0)} ms`,
    );
}

function oneRun(ground: Ground, fixture: string): { baseline: Contender; dogfood: Contender } {
  return { baseline: ground.script(fixture), dogfood: ground.dogfood('run', '--fixture', fixture) };
}

export const AGAINST_SCRIPT: Record<string, (scope: Scope) => void> = {
  taskqueue(scope) {
    const container = ['run', '--rm', '--init', '--network', 'none', 'dogfood-base:local', 'true'];
    const floor = { argv: ['sh', '-c', '"$0" -e 0 && "$@"', process.execPath, DOCKER, ...container] };
    compare('taskqueue', { ...oneRun(new Ground(scope), TASKQUEUE), floor }, 21);
  },
  source(scope) {
    compare(
      'a source tree of 2,000 files and 50 MB',
      oneRun(new Ground(scope, { sourceFiles: 2000 }), TASKQUEUE),
      11,
      3,
    );
  },
  fixture(scope) {
    const ground = new Ground(scope);
    compare('a fixture of 10,000 files', oneRun(ground, ground.fixture(10_000)), 9);
  },
  image(scope) {
    const ground = new Ground(scope);
    scope.defer(() => time(ground.dogfood('clean', '--cache')));
    const baseline = ground.script(ground.fixture(10_000));
    const dogfood = ground.dogfood('run', '--allow-environments', '--fixture', ground.fixtureWithEnvironment(10_000));
    compare("the same files in an environment's image, outside the workdir", { baseline, dogfood }, 9);
  },
  environment(scope) {
    const ground = new Ground(scope);
    scope.defer(() => time(ground.dogfood('clean', '--cache')));
    const baseline = ground.dogfood('run', '--fixture', TASKQUEUE);
    const dogfood = ground.dogfood('run', '--allow-environments', '--fixture', ground.fixtureWithEnvironment());
    compare('taskqueue in an environment, against the same run without one', { baseline, dogfood }, 21);
  },
  suite(scope) {
    const ground = new Ground(scope);
    const baseline = { argv: ['xargs', '-P4', '-I{}', ...ground.script(TASKQUEUE).argv], input: 'trial\n'.repeat(64) };
    compare(
      'a suite of 64',
      { baseline, dogfood: ground.dogfood('suite', TASKQUEUE, '--repeat', '64', '--jobs', '4') },
      3,
      1,
    );
  },
  help(scope) {
    compare(
      '--help',
      { baseline: { argv: [process.execPath, '-e', '0'] }, dogfood: new Ground(scope).dogfood('--help') },
      61,
    );
  },
};
