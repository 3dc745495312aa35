import type { PlaceOptions } from '../context/options.js';
import { findStore, resolveSettings } from '../context/settings.js';
import { usageError } from '../core/errors.js';
import { nearest } from '../core/text/format.js';
import { findSuiteFolder, lookUpSuites, suiteIds } from '../evidence/store/suites.js';
import type { SuiteResult } from '../record/suite/suite.js';
import { nothingInCommon } from '../stats/compare.js';
import { joinShards, shardCaveats } from '../stats/shards.js';
import { type CompareResult, comparePair, compareResult } from './comparison.js';
import type { CompareOptions } from './options.js';
import { cannotConfirm } from './replay.js';
import { resumeExperiment } from './resume.js';

// Finding and comparing the suites that have already run.

export function noSuchSuite(reference: string, place: PlaceOptions, otherwise = 'Name its id or its folder.'): Error {
  const ids = suiteIds(findStore(place));
  const guess =
    reference === 'last' ? ids.at(-1) : reference.startsWith('suite-') && nearest(reference, ids.toReversed());
  return usageError('no_such_suite', `"${reference}" is no suite`, guess ? `Did you mean ${guess}?` : otherwise);
}

function needSuites(reference: string, place: PlaceOptions, otherwise?: string): [SuiteResult, ...SuiteResult[]] {
  const [first, ...rest] = lookUpSuites(findStore(place), reference);
  if (!first) throw noSuchSuite(reference, place, otherwise);
  return [first, ...rest];
}

/** One shard may be named by itself, but a folder or a list that lacks some must not pass for the whole suite. */
function refuseMissingShards(suites: readonly SuiteResult[], references: string[], place: PlaceOptions): void {
  const missing = shardCaveats(suites).find(({ code }) => code === 'missing_shards');
  if (!missing || references.every((one) => findSuiteFolder(findStore(place), one))) return;
  throw usageError(missing.code, missing.message, 'Name every shard.');
}

/** The suites whose failures `--failed` runs again. */
export function earlierSuites(reference: string, place: PlaceOptions): SuiteResult[] {
  const suites = needSuites(reference, place);
  refuseMissingShards(suites, [reference], place);
  return suites;
}

function finishedSide(reference: string, place: PlaceOptions): [SuiteResult, ...SuiteResult[]] {
  const shards = needSuites(reference, place, `For a commit or a branch, write git:${reference}.`);
  const { id } = shards.find(({ finished_at }) => !finished_at) ?? {};
  if (!id) return shards;
  throw usageError('unfinished', `the suite ${id} is not finished`, `Run \`dogfood resume ${id}\` first.`);
}

/** Adds to two finished suites the fresh trials that they lack, if any. `parts` are the stored suites that make them up. */
async function confirmSuites(
  a: SuiteResult,
  b: SuiteResult,
  parts: SuiteResult[],
  options: CompareOptions,
): Promise<CompareResult> {
  if (a.replay) throw cannotConfirm();
  const pair = { a: a.id, b: b.id };
  const asked = (one: SuiteResult): SuiteResult => ({
    ...one,
    confirmation: { planned: 0, runs: [], ...one.confirmation, pair },
  });
  const soFar = compareResult(asked(a), asked(b));
  const open = soFar.stopped ? undefined : soFar.caveats.find(({ code }) => code === 'unsettled');
  if (!open) return soFar;
  if (parts.some(({ shard }) => shard.of > 1)) {
    const hint = 'Compare the two builds on the fixtures that flipped, or drop --confirm.';
    throw usageError('bad_flag', `--confirm cannot add trials to shards, and ${open.message}`, hint);
  }
  return comparePair(await resumeExperiment([a, b], resolveSettings(options), options, pair));
}

export async function compareSuites(options: CompareOptions): Promise<CompareResult> {
  const [ofA, ofB] = [finishedSide(options.a, options), finishedSide(options.b, options)];
  const [a, b] = [joinShards(ofA), joinShards(ofB)];
  if (a.dir === b.dir) throw usageError('bad_flag', `A and B are both ${a.id}`, 'Name two different suites.');
  for (const side of [a, b]) refuseMissingShards([side], [options.a, options.b], options);
  const result = compareResult(a, b);
  if (result.stopped) throw nothingInCommon(a, b);
  return options.confirm ? confirmSuites(a, b, [...ofA, ...ofB], options) : result;
}
