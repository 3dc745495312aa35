import type { PlaceOptions } from '../context/options.js';
import { findStore, resolveSettings } from '../context/settings.js';
import { usageError } from '../core/errors.js';
import { nearest } from '../core/text.js';
import { lookUpSuite, pairOf, suiteIds } from '../evidence/store/suites.js';
import type { SuiteResult } from '../record/suite.js';
import { nothingInCommon } from '../stats/compare.js';
import { isBuildName, WORKING_TREE } from './builds.js';
import { type CompareResult, compareResult } from './comparison.js';
import type { SuiteEvent, SuiteOptions, SuiteRunOptions } from './options.js';
import { resumeSuites } from './resume.js';
import { startSuites } from './start.js';

export type { CompareResult, SuiteEvent, SuiteOptions };

export interface CompareOptions extends Omit<SuiteOptions, 'fixtures' | 'shard' | 'minPassRate'> {
  /** Two finished suites (ids or paths), or two builds: `git:REF`, or `.` for the working tree. */
  a: string;
  b: string;
  /** For two builds. */
  fixtures?: string[] | undefined;
}

export interface ResumeSuiteOptions extends SuiteRunOptions {
  /** An id, a path or `last`. */
  suite: string;
}

/** With fewer, even a fixture that goes from always passing to always failing shows next to nothing. */
const COMPARE_REPEAT = 5;

type Two = [SuiteResult, SuiteResult];

/**
 * Runs fixtures x repeats on one build. Once its record exists, every outcome is a returned result, which says under
 * `stopped` if a signal or a fault ended it early; before that, a fault is a thrown `DogfoodError`.
 */
export async function suite(options: SuiteOptions): Promise<SuiteResult> {
  const [result] = await startSuites([WORKING_TREE], options);
  return result as SuiteResult;
}

/** Reads a suite by its id, its path or `last`. Undefined if that names none, as when the last to run was a lone run. */
export function findSuite(reference: string, place: PlaceOptions = {}): SuiteResult | undefined {
  return lookUpSuite(findStore(place), reference);
}

function needSuite(reference: string, place: PlaceOptions, otherwise: string): SuiteResult {
  const found = findSuite(reference, place);
  if (found) return found;
  const ids = suiteIds(findStore(place));
  const guess =
    reference === 'last' ? ids.at(-1) : reference.startsWith('suite-') && nearest(reference, ids.toReversed());
  throw usageError('no_such_suite', `"${reference}" is no suite`, guess ? `Did you mean ${guess}?` : otherwise);
}

function finishedSuite(reference: string, place: PlaceOptions): SuiteResult {
  const found = needSuite(reference, place, `For a commit or a branch, write git:${reference}.`);
  if (found.finished_at) return found;
  throw usageError('unfinished', `the suite ${found.id} is not finished`, `Run \`dogfood resume ${found.id}\` first.`);
}

function compareSuites(options: CompareOptions): CompareResult {
  const [a, b] = [finishedSuite(options.a, options), finishedSuite(options.b, options)];
  if (options.fixtures?.length || options.repeat !== undefined) {
    throw usageError(
      'bad_flag',
      'two suites are compared as they ran',
      'Drop --fixture and --repeat, or name two builds.',
    );
  }
  const result = compareResult(a, b);
  if (result.stopped) throw nothingInCommon(a, b);
  return result;
}

/** Is B better or worse than A? Two builds are run side by side, each as a suite of its own. */
export async function compare(options: CompareOptions): Promise<CompareResult> {
  const { a, b, fixtures = [], repeat = COMPARE_REPEAT } = options;
  if (!isBuildName(a) && !isBuildName(b)) return compareSuites(options);
  if (!isBuildName(a) || !isBuildName(b)) {
    const hint = 'Name two suites, or two builds: git:REF, or . for the working tree.';
    throw usageError('bad_flag', `"${isBuildName(a) ? b : a}" is no build, and cannot be compared with one`, hint);
  }
  if (fixtures.length === 0) throw usageError('no_fixture', 'two builds need a task', 'Add --fixture PATH.');
  return compareResult(...((await startSuites([a, b], { ...options, fixtures, repeat })) as Two));
}

/** Runs only the trials that have no verdict. Either suite of a comparison of builds resumes the comparison. */
export async function resumeSuite(options: ResumeSuiteOptions): Promise<SuiteResult | CompareResult> {
  const found = needSuite(options.suite, options, 'Name its id or its folder.');
  const current = resolveSettings(options);
  const [a = found, b] = await resumeSuites(pairOf(found) ?? [found], current, options);
  return b ? compareResult(a, b) : a;
}
