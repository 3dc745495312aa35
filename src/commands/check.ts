import { isDeepStrictEqual } from 'node:util';
import { discoverFixtures } from '../config/discover.js';
import { type Fixture, loadFixture } from '../config/fixture.js';
import { testImage } from '../context/images.js';
import { type Launcher, openLauncher, type SubjectImage } from '../context/launcher.js';
import type { LaunchOptions, TaskOptions } from '../context/options.js';
import { resolveSettings } from '../context/settings.js';
import { openVerifier } from '../context/verifier.js';
import { type Scope, withScope } from '../core/scope.js';
import { listSome } from '../core/text.js';
import type { Note } from '../record/common.js';
import type { TestCounts, TestSettings } from '../record/tests.js';
import { type FixtureSource, readFixtureFiles, resolveTestFlags, startingTree } from '../run/plan/fixture-files.js';
import { lowest } from '../run/plan/grants.js';
import { applyLayer } from '../tree/layer.js';
import type { Tree } from '../tree/tree.js';
import { idleGlobs, tamperedPaths } from '../verify/restore/protection.js';
import type { TestTrees, Verified } from '../verify/verifier.js';

export interface CheckOptions extends LaunchOptions, Pick<TaskOptions, 'verify' | 'protect'> {
  /** Fixtures, or folders that hold some. */
  fixtures: string[];
}

export interface FixtureCheck {
  /** Its folder. */
  fixture: string;
  sound: boolean;
  faults: Note[];
  warnings: Note[];
  /** The counts of the untouched fixture, and of the fixture with its solution. Null if that was not run. */
  shipped: TestCounts | null;
  solved: TestCounts | null;
}

type Findings = Omit<FixtureCheck, 'fixture' | 'sound'>;
type Twice = [Verified, Verified];

const NO_SOLUTION: Note = {
  code: 'no_solution',
  message: 'there is no solution/, so nothing shows that the tests can pass',
  hint: 'Put the files of a correct answer in solution/, beside fixture.toml.',
};

function withoutTests({ expect }: Fixture): Findings {
  const message = `there are no tests${expect ? ', and [expect] is judged only in a run' : ' and no [expect]'}`;
  const notes = [{ code: 'no_tests', message, hint: 'Set command under [verify], or give --verify CMD.' }];
  return { faults: expect ? [] : notes, warnings: expect ? notes : [], shipped: null, solved: null };
}

function flakiness(state: string, [first, second]: Twice): Note[] {
  const essence = ({ verification: { outcome, counts }, passing }: Verified): unknown => [
    outcome,
    counts,
    new Set(passing),
  ];
  if (isDeepStrictEqual(essence(first), essence(second))) return [];
  const [a, b] = [new Set(first.passing), new Set(second.passing)];
  const differing = [...a, ...b].filter((id) => a.has(id) !== b.has(id));
  const message = `two runs ${state} differ${differing.length > 0 ? ` in ${listSome(differing)}` : ''}`;
  return [{ code: 'flaky', message, hint: 'Keep time, chance and order out of the tests and their names.' }];
}

function shippedFaults(runs: Twice): Note[] {
  const { outcome, reasons } = runs[0].verification;
  if (outcome === 'error') return reasons;
  const hint = 'Add a test that only the finished work passes.';
  const passes = { code: 'passes_untouched', message: 'the tests pass on the untouched fixture', hint };
  return [...(outcome === 'passed' ? [passes] : []), ...flakiness('of the untouched fixture', runs)];
}

function solvedFaults(runs: Twice, tampered: string[]): Note[] {
  const tampering = { code: 'solution_tampers', message: `solution/ changes protected paths: ${listSome(tampered)}` };
  const failures = runs[0].verification.reasons.map((reason) => ({
    ...reason,
    code: 'solution_fails',
    message: `with solution/, ${reason.message}`,
  }));
  return [...(tampered.length > 0 ? [tampering] : []), ...failures, ...flakiness('with solution/', runs)];
}

function warningsOf({ verification }: Verified, { protect }: TestSettings, trees: TestTrees): Note[] {
  const idle = idleGlobs(applyLayer(trees.original, trees.hidden), protect);
  return [
    ...(trees.solution ? [] : [NO_SOLUTION]),
    ...idle.map((glob) => ({ code: 'idle_glob', message: `protect = "${glob}" matches no file of the fixture` })),
    ...verification.warnings.filter(({ code }) => code !== 'passes_untouched'),
  ];
}

async function checkFixture(
  scope: Scope,
  { launcher, subject }: { launcher: Launcher; subject: SubjectImage },
  source: FixtureSource,
): Promise<Findings> {
  const { settings, session, images } = launcher;
  const { fixture } = source;
  const files = await readFixtureFiles(settings.store, source, settings.signal);
  const { tests, solution } = files;
  if (!tests) return withoutTests(fixture);
  const original = await startingTree(launcher, fixture, files);
  const trees = { ...files, original };
  const image = await testImage(images, subject.image, tests);
  const place = { session, image, limits: lowest(settings.limits, fixture.limits) };
  const verifier = openVerifier(scope, settings, { tests, trees, place, signal: settings.signal });
  const { baseline } = await verifier.baseline();
  const twice = (tree: Tree): Promise<Twice> =>
    Promise.all([verifier.verify(tree, baseline), verifier.verify(tree, baseline)]);

  const shipped = await twice(original);
  const answer = shipped[0].verification.outcome === 'error' ? undefined : solution && applyLayer(original, solution);
  const solved = answer && (await twice(answer));
  return {
    faults: [
      ...shippedFaults(shipped),
      ...(solved ? solvedFaults(solved, tamperedPaths(original, answer, tests.protect)) : []),
    ],
    warnings: warningsOf((solved ?? shipped)[0], tests, trees),
    shipped: shipped[0].verification.counts,
    solved: solved?.[0].verification.counts ?? null,
  };
}

/** Says whether each fixture is sound: it fails as shipped, passes with its solution, and does both twice. */
export async function check(options: CheckOptions): Promise<{ fixtures: FixtureCheck[]; warnings: Note[] }> {
  const settings = resolveSettings(options);
  const testFlags = resolveTestFlags(options);
  const { fixtures: found, warnings } = discoverFixtures(options.fixtures);
  const loaded = found.map(({ path }) => ({ folder: path, fixture: loadFixture(path) }));
  return withScope(async (scope) => {
    const opened = await openLauncher(scope, settings);
    const fixtures: FixtureCheck[] = [];
    for (const { folder, fixture } of loaded) {
      const findings = await withScope((one) => checkFixture(one, opened, { fixture, testFlags }));
      fixtures.push({ fixture: folder, sound: findings.faults.length === 0, ...findings });
    }
    return { fixtures, warnings };
  });
}
