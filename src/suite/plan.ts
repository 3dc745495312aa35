import type { FoundFixture } from '../config/discover.js';
import { type Launcher, openLauncher } from '../context/launcher.js';
import { digestOf, sha256 } from '../core/digest.js';
import { DogfoodError, usageError } from '../core/errors.js';
import type { Scope } from '../core/scope.js';
import type { Note } from '../record/common.js';
import type { Design } from '../record/suite.js';
import type { TestSettings } from '../record/tests.js';
import { taskKey } from '../record/trial.js';
import { type FixtureFiles, readFixtureFiles } from '../run/plan/fixture-files.js';
import { planRun, type Task } from '../run/plan/task.js';
import { checkEntrypoint } from '../run/rounds/subject.js';
import { testImage } from '../run/rounds/tests.js';
import { treeDigest } from '../tree/tree.js';
import type { Build } from './builds.js';
import { type Place, placesOf, tasksOf } from './design.js';
import type { TrialOptions } from './options.js';

/** A fixture's files are not kept between trials, so that memory does not grow with the suite. */
interface CheckedFixture extends FoundFixture {
  digest: string;
  tests: TestSettings | undefined;
}

export interface Entry {
  task: Task;
  fixture: CheckedFixture;
}

/** One build's trials, checked and not yet started. */
export interface SuitePlan {
  build: Build;
  fixtures: CheckedFixture[];
  trials: (Entry & { place: Place })[];
  plansDigest: string;
  warnings: Note[];
}

/** Of a fixture's files and settings, wherever it lies. */
function digestOfFixture({ fixture }: Task, { original, hidden, solution }: FixtureFiles): string {
  const { git, prompt, script, verify, expect, limits, budget, rounds } = fixture;
  const trees = [original, hidden, solution].map((tree) => tree && treeDigest(tree));
  return digestOf([trees, git, prompt, script?.text, verify, expect, limits, budget, rounds]);
}

export function fixtureChanged(name: string): Error {
  const message = `the fixture ${name} has changed since the suite began`;
  return usageError('fixture_changed', message, 'Undo that and resume, or start a new suite.');
}

/** Reads a fixture's files for one trial. */
export async function materialsFor(
  { setup }: Launcher,
  { task, fixture }: Entry,
  signal: AbortSignal,
): Promise<FixtureFiles> {
  const materials = await readFixtureFiles(setup.home, task.fixture, task.options, signal);
  if (digestOfFixture(task, materials) !== fixture.digest) throw fixtureChanged(fixture.name);
  return materials;
}

function naming(fixture: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof DogfoodError) || error.message.includes(fixture)) throw error;
    throw new DogfoodError(error.kind, error.code, `${error.message} (fixture ${fixture})`, { hint: error.hint });
  };
}

/** Checks every fixture under every value of the matrix, in all shards, so that none is found wanting an hour in. */
export async function planSuite(
  build: Build,
  found: FoundFixture[],
  design: Design,
  options: TrialOptions,
): Promise<SuitePlan> {
  const { setup } = build;
  const names = found.map(({ name }) => name);
  const wanted = tasksOf(names, design);
  const entries = new Map<string, Entry>();
  const fixtures: CheckedFixture[] = [];
  for (const { name, path } of found) {
    let fixture: CheckedFixture | undefined;
    for (const one of wanted.filter((task) => task.fixture === name)) {
      const vars = { ...options.vars, ...one.vars };
      const task = await planRun(setup, { ...options, fixture: path, vars }).catch(naming(name));
      if (!fixture) {
        const materials = await readFixtureFiles(setup.home, task.fixture, task.options, setup.options.signal);
        fixture = { name, path, digest: digestOfFixture(task, materials), tests: materials.tests };
        fixtures.push(fixture);
      }
      entries.set(taskKey(one), { task, fixture });
    }
  }
  const tasks = [...entries.values()].map(({ task }) => task);
  return {
    build,
    fixtures,
    trials: placesOf(wanted, design).map((place) => ({ ...(entries.get(taskKey(place)) as Entry), place })),
    plansDigest: digestOf(
      tasks.map(({ plan, subjectConfig }) => [digestOf(plan), subjectConfig && sha256(subjectConfig)]),
    ),
    warnings: tasks.flatMap(({ warnings }) => warnings),
  };
}

/** Builds the image, once, and makes the checks that need it. */
export async function launch(
  scope: Scope,
  lineup: SuitePlan,
  findSubject = lineup.build.findSubject,
): Promise<Launcher> {
  const launcher = await openLauncher(scope, lineup.build.setup, findSubject);
  checkEntrypoint(launcher, lineup.trials[0]?.task.plan.invocation.command);
  for (const { name, tests } of lineup.fixtures) await testImage(launcher, tests).catch(naming(name));
  return launcher;
}
