import type { Reason } from '../core/reasons.js';
import { listSome, plural } from '../core/text/format.js';
import { formatDuration } from '../core/text/units.js';
import type { Note } from '../record/common.js';
import type { Rewards } from '../record/run/grader.js';
import type { Baseline, TestSettings, Verification } from '../record/run/tests.js';
import type { Ending } from '../sandbox/supervise.js';
import { obstacleMet } from './baseline/obstacle.js';
import { declaresTests } from './baseline/test-files.js';
import type { ChangedIds } from './changed-ids.js';
import { exitedWell, type TestRun } from './optional.js';
import { isRunnerConfig, isTestFile } from './restore/paths.js';
import { allowEditHint, underGlobs } from './restore/protection.js';
import type { RestoredWorkspace } from './restore/restorer.js';
import { failuresOf } from './results/failures.js';
import type { Results } from './results/results.js';

export interface Verified {
  verification: Verification;
  /** The required tests that passed, by their ids at baseline. */
  passing: string[];
  /** Those that did not, and the test files that did not load. */
  failing?: string[];
  /** The tests that had another id in this run. */
  changedIds?: [atBaseline: string, now: string][];
  /** The files among the tests that running the tests changes. */
  testOutput?: string[] | undefined;
  /** What this round's step of a Harbor task earned. */
  roundRewards?: Rewards | undefined;
  /** What the subject may be told. It reveals nothing about hidden tests. */
  visible: { passed: number; total: number; failing: string[] };
}

export interface OutcomeInputs {
  settings: TestSettings;
  baseline: Baseline;
  restored: RestoredWorkspace;
  attempt: TestRun;
  ids: ChangedIds;
}

const SET_ASIDE = "the subject's changes to the test runner and its settings were set aside";
const RELEASE = 'If the task asks for such a change, add "!PATH" to protect.';

type Coded<Code> = Note & { code: Code };

/** A test's name may be a whole printed object. */
function firstLine(name: string): string {
  return name.replace(/\n.*/s, ' …');
}

/** A note that counts and names some things, or none if there are none. */
function about<Code extends string>(code: Code, names: string[], noun: string, what: string): Coded<Code>[] {
  return when(names.length > 0, code, `${plural(names.length, noun)} ${what}: ${listSome(names.map(firstLine))}`);
}

function when<Code extends string>(condition: unknown, code: Code, message: string, hint?: string): Coded<Code>[] {
  return condition ? [{ code, message, ...(hint && { hint }) }] : [];
}

/** The baseline's tests, and those that it could not try: unless the fixture's own files skip them, they count too. */
function requiredTests(baseline: Baseline, results: Results): string[] {
  const [optional, unreached] = [new Set(baseline.optional), new Set(baseline.unreached)];
  const required = new Set([...baseline.passed, ...baseline.failed]);
  for (const [id, { status, by }] of results.tests) {
    const skippedByFixture = status === 'skipped' && (by === undefined || isTestFile(by) || isRunnerConfig(by));
    if (!skippedByFixture && !optional.has(id)) required.add(id);
    else if (unreached.has(id)) required.delete(id);
  }
  for (const id of baseline.reruns ?? []) if (!results.tests.has(id)) required.delete(id);
  return [...required];
}

function testReasons(
  required: string[],
  { settings, baseline, restored, attempt: { results } }: OutcomeInputs,
): Reason[] {
  const those = (wanted: string): string[] =>
    required.filter((id) => (results.tests.get(id)?.status ?? 'unreported') === wanted);
  const broken = results.filesThat('broken');
  const excused = new Set([...baseline.idle_files, ...broken, ...results.filesWith('passed', 'failed')]);
  const silent = results.filesThat('empty', 'skipped').filter((file) => declaresTests(restored.tree, file));
  // A report need not say which file a test is from.
  const unlisted = settings.report ? [] : baseline.unlisted_files;
  const unproven = [...new Set([...unlisted, ...silent])].filter((file) => !excused.has(file));
  const reasons = [
    ...about('tests_failed', those('failed'), 'test', 'failed'),
    ...about('tests_skipped', those('skipped'), 'required test', 'got skipped'),
    ...about('tests_not_loaded', broken, 'test file', 'failed to load or to finish'),
    ...about('tests_missing', those('unreported'), 'required test', 'did not report'),
    ...about('tests_missing', unproven, 'test file', 'had no passing test'),
    ...when(results.cutShort, 'tests_unfinished', results.cutShort ?? ''),
  ];
  return reasons.length > 0 ? reasons : when(results.counts.passed === 0, 'no_tests', 'no test ran and passed');
}

export function stopReasons(ending: Ending, timeoutMs: number): Reason[] {
  if (ending.stop === 'exited') return [];
  if (ending.stop !== 'timeout')
    return when(true, 'tests_stopped', `the tests were stopped: ${ending.detail?.message}`);
  const message = `the tests did not finish in ${formatDuration(timeoutMs)}`;
  return when(
    true,
    'tests_timeout',
    message,
    "If they are only slow, raise timeout under [verify], or a Harbor task's timeout_sec.",
  );
}

/** The exit code is given as the reason only where nothing explains it. */
function failures(inputs: OutcomeInputs, ofTests: Reason[]): Reason[] {
  const { results, ending, startupFailure } = inputs.attempt;
  const runnerTampering = [...results.runnerTampering].filter((sign) => !inputs.baseline.oddities.includes(sign));
  const found = [
    ...when(startupFailure, 'runner_broken', startupFailure?.message ?? ''),
    ...stopReasons(ending, inputs.settings.timeout_ms),
    ...ofTests,
    ...when(runnerTampering.length > 0, 'runner_altered', listSome(runnerTampering)),
  ];
  const exit = `the test command exited with ${ending.exitCode}`;
  return found.length > 0 ? found : when(!exitedWell(inputs.attempt), 'tests_exit', exit);
}

/** Leaves out the files that the subject changed just by running the tests. */
function subjectsOwn(paths: string[], { test_output }: Baseline): string[] {
  const output = new Set(test_output);
  return paths.filter((path) => !output.has(path));
}

/** Leaves out the edits that `!PATH` would not keep, and those for which the verdict `tampered` gives this hint. */
function editHint(edited: string[], { settings, restored }: OutcomeInputs, failed: boolean): string | undefined {
  const tampered = [...underGlobs(edited, settings.protect), ...(failed ? restored.rewrittenTests : [])];
  const leftOut = new Set([...restored.replacedTests, ...tampered]);
  const paths = edited.filter((path) => !leftOut.has(path));
  return paths.length > 0 ? allowEditHint(paths) : undefined;
}

/** Names what was put back before the tests ran. */
export function setAsideWarnings({ runnerFiles, editedTests }: RestoredWorkspace, hintForTests?: string): Note[] {
  const tests = `the subject's edits of tests were set aside, and the fixture's own were run: ${listSome(editedTests, 20)}`;
  return [
    ...when(runnerFiles.length > 0, 'hooks_set_aside', `${SET_ASIDE}: ${listSome(runnerFiles, 20)}`, RELEASE),
    ...when(editedTests.length > 0, 'tests_edited', tests, hintForTests),
  ];
}

function warningsOf(inputs: OutcomeInputs, strength: Verification['strength'], failed: boolean): Note[] {
  const { baseline, restored, attempt } = inputs;
  const edited = subjectsOwn(restored.editedTests, baseline);
  const weaker = {
    'per-test': undefined,
    reward: undefined,
    'per-file': 'the fixture could not list its tests, so a pass from every test file decides, which is weaker',
    'exit-code': 'there are no per-test results, so the exit code alone decides, which is weaker',
  }[strength];
  const remedy =
    strength === 'per-file'
      ? 'A solution/ with which every test file loads would list them.'
      : 'Set report under [verify] to a JUnit or TAP file.';
  return [
    ...when(baseline.passes, 'passes_untouched', 'the tests pass on the untouched fixture, so a pass shows no work'),
    ...when(weaker && !attempt.startupFailure && !baseline.obstacle, 'weaker', weaker ?? '', remedy),
    ...setAsideWarnings({ ...restored, editedTests: edited }, editHint(edited, inputs, failed)),
    ...when(
      restored.keptAsSource.length > 0,
      'kept_as_source',
      `these edits were kept as source, since their test folder holds no tests: ${listSome(restored.keptAsSource, 20)}`,
      'If those files help to judge the work, list their folder in protect under [verify].',
    ),
    ...about('optional_failed', attempt.optionalFailures, 'optional test', 'failed'),
    ...about('tests_set_aside', restored.newTests, 'new test file', 'took no part in the verdict'),
    ...attempt.warnings,
    ...attempt.ending.warnings,
  ];
}

function strengthOf({ settings, baseline, attempt }: OutcomeInputs): Verification['strength'] {
  if (baseline.complete) return 'per-test';
  return (baseline.runner ?? attempt.results.runner ?? settings.report) === undefined ? 'exit-code' : 'per-file';
}

function withIds(baseline: Baseline, changed: Map<string, string>): Baseline {
  const rename = (ids: string[]): string[] => ids.map((id) => changed.get(id) ?? id);
  const { passed, failed, visible } = baseline;
  return { ...baseline, passed: rename(passed), failed: rename(failed), visible: visible && rename(visible) };
}

/** The tests that pass in some of the runs, and not in all. */
export function flakyTests(runs: Verified[]): string[] {
  const passes = new Map<string, number>();
  for (const test of runs.flatMap(({ passing }) => passing)) passes.set(test, (passes.get(test) ?? 0) + 1);
  return [...passes].filter(([, times]) => times < runs.length).map(([test]) => test);
}

/** Decides what one run of the tests shows. */
export function outcomeOf(given: OutcomeInputs): Verified {
  const { results, ending, durationMs, counts } = given.attempt;
  const { passed, failed, optional } = given.baseline;
  const changed = given.ids.find({ required: [...passed, ...failed], skipped: optional }, results);
  const earlier = new Map([...changed].map(([was, now]) => [now, was]));
  const atBaseline = (id: string): string => earlier.get(id) ?? id;
  const inputs = { ...given, baseline: withIds(given.baseline, changed) };
  const { baseline, settings, restored } = inputs;
  const newIds = [...changed].map((pair) => pair.map(firstLine).join(' is now '));
  const renamed = `${plural(newIds.length, 'test')} ran under a new id: ${listSome(newIds, 1)}`;
  const rewritten = subjectsOwn(restored.rewrittenTests, baseline);
  const strength = strengthOf(inputs);
  const required = requiredTests(baseline, results);
  const passes = (id: string): boolean => results.tests.get(id)?.status === 'passed';
  const passedBefore = new Set(baseline.passed);
  const failing = required.filter((id) => !passes(id));
  const passing = required.filter(passes);

  const obstacle = obstacleMet(baseline, inputs.attempt);
  const reasons = obstacle
    ? [obstacle]
    : failures(inputs, strength === 'exit-code' ? [] : testReasons(required, inputs));
  const known = new Set(baseline.visible ?? required);
  const visible = required.filter((id) => known.has(id));
  return {
    passing: passing.map(atBaseline),
    failing: [...failing.map(atBaseline), ...results.filesThat('broken')],
    changedIds: [...changed],
    testOutput: baseline.test_output,
    visible: {
      passed: visible.filter(passes).length,
      total: visible.length,
      failing: visible.filter((id) => !passes(id)),
    },
    verification: {
      outcome: obstacle ? 'error' : reasons.length > 0 ? 'failed' : 'passed',
      command: settings.command,
      runner: results.runner ?? baseline.runner,
      strength,
      stop: ending.stop,
      exit_code: ending.exitCode,
      counts,
      fixed: passing.filter((id) => !passedBefore.has(id)),
      still_failing: failing.filter((id) => !passedBefore.has(id)),
      newly_broken: failing.filter((id) => passedBefore.has(id)),
      failures: failuresOf(inputs.attempt.messages, [...results.filesThat('broken'), ...failing]),
      ...(rewritten.length > 0 && { rewritten_tests: rewritten }),
      reasons,
      warnings: [
        ...warningsOf(inputs, strength, !obstacle && reasons.length > 0),
        ...when(changed.size > 0, 'ids_changed', renamed),
      ],
      duration_ms: durationMs,
    },
  };
}
