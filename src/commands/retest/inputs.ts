// What `verify` judges a kept run by: what the run stored, or what the flags put in its place.
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../../config/environment.js';
import { loadFixture } from '../../config/fixture.js';
import { imageRequest } from '../../context/images.js';
import type { Settings } from '../../context/settings.js';
import { usageError } from '../../core/errors.js';
import { listSome } from '../../core/text/format.js';
import type { Images } from '../../engine/images.js';
import { describesImage } from '../../environment/image.js';
import type { Note } from '../../record/common.js';
import type { Limits, Plan } from '../../record/run/plan.js';
import type { Reverification } from '../../record/run/reverification.js';
import type { RunRecord } from '../../record/run/run.js';
import type { TestSettings } from '../../record/run/tests.js';
import {
  readFixtureFiles,
  scriptCannotBeReplaced,
  TEST_TIMEOUT_MS,
  type TestFlags,
} from '../../run/plan/fixture-files.js';
import { lowest } from '../../run/plan/grants.js';
import { changesBetween, overlay, type Tree } from '../../tree/tree.js';
import { rebase, withRepositoryOf } from '../../verify/rebase.js';
import type { TestTrees } from '../../verify/verifier.js';

export interface KeptRun {
  plan: Plan;
  trees: TestTrees;
  /** The workspace or the checkpoint to judge. */
  work: Tree;
}

export interface VerifyInputs extends Pick<KeptRun, 'trees' | 'work'>, Pick<Reverification, 'fixture'> {
  /** The plan's own object, if no flag changed it. */
  tests: TestSettings;
  limits: Limits;
  /** That of the corrected fixture. */
  environment?: Environment | undefined;
  warnings: Note[];
}

function noTests(where: string): Error {
  return usageError('no_tests', `${where} has no tests`, 'Name some with --verify CMD.');
}

function chooseTests({ tests, protect }: Plan, flags: TestFlags): TestSettings {
  const command = flags.verify ?? tests?.command;
  if (command === undefined) throw noTests('this run');
  if (command === tests?.command && !flags.protect) return tests;
  if (tests?.grader && command !== tests.command) throw scriptCannotBeReplaced();
  // A report belongs to the command that writes it.
  const report = command === tests?.command ? tests.report : undefined;
  return { timeout_ms: TEST_TIMEOUT_MS, ...tests, command, report, protect: flags.protect ?? protect };
}

export function storedInputs({ plan, trees, work }: KeptRun, flags: TestFlags): VerifyInputs {
  return { tests: chooseTests(plan, flags), trees, work, limits: plan.limits, warnings: [] };
}

export async function correctedInputs(
  settings: Settings,
  run: KeptRun,
  { folder, testFlags }: { folder: string; testFlags: TestFlags },
): Promise<VerifyInputs> {
  const fixture = loadFixture(folder);
  const files = await readFixtureFiles(settings.store, { fixture, testFlags }, settings.signal);
  const { tests, hidden, solution, digest } = files;
  if (!tests) throw noTests(`the fixture ${folder}`);
  const from = run.trees.original;
  // The run's environment is kept, and with it the files that came from its image.
  const original = fixture.environment ? overlay(from, files.original) : withRepositoryOf(from, files.original);
  const corrections = Object.values(changesBetween(from, original)).flat();
  const message = `the subject's changes were laid over starting files that it did not have: ${listSome(corrections, 20)}`;
  return {
    tests,
    trees: { original, hidden, solution },
    work: rebase(run.work, { from, onto: original }),
    limits: lowest(settings.limits, fixture.limits),
    environment: fixture.environment,
    fixture: { name: fixture.name, digest },
    warnings: corrections.length > 0 ? [{ code: 'workspace_corrected', message }] : [],
  };
}

const ENVIRONMENT_KEPT: Note = {
  code: 'environment_kept',
  message: "the fixture's [environment] differs from the run's, and the run's image and its settings are used",
  hint: '--image NAME names another image for the tests.',
};

/** For a corrected fixture whose tests run in the run's image. */
export async function keptEnvironmentWarnings(
  { settings, images }: { settings: Settings; images: Images },
  wanted: Environment | undefined,
  { plan, record }: { plan: Plan; record: RunRecord },
): Promise<Note[]> {
  const { environment: recorded } = record;
  if (!wanted || !recorded) return wanted || recorded ? [ENVIRONMENT_KEPT] : [];
  const same =
    (wanted.workdir ?? recorded.workdir) === recorded.workdir &&
    isDeepStrictEqual({ ...wanted.env }, { ...plan.environment?.env }) &&
    (await describesImage(images, wanted, imageRequest(settings), recorded));
  return same ? [] : [ENVIRONMENT_KEPT];
}
