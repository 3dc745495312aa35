import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DogfoodError, usageError } from '../../core/errors.js';
import { SUITE_FILE, type SuiteRecord, type SuiteResult, suiteRecordSchema } from '../../record/suite.js';
import type { Trial, TrialResult } from '../../record/trial.js';
import { RunFolder } from './folder.js';
import type { StorePaths } from './paths.js';
import { isRunId, listRuns } from './runs.js';

export function locateTrials(record: SuiteRecord, dir: string): SuiteResult {
  const locate = (trial: Trial): TrialResult => ({ ...trial, dir: resolve(dir, record.runs_dir, trial.id) });
  return { ...record, dir, runs: record.runs.map(locate), set_aside: record.set_aside.map(locate) };
}

/** The ids of a suite's runs begin with its own. */
export function isRunOf(suiteId: string, runId: string): boolean {
  return runId.startsWith(`${suiteId}-`);
}

/** A suite may come from a stranger, so it is read as warily as a run, and can name no runs but its own. */
export function readSuite(dir: string): SuiteResult {
  const record = new RunFolder(dir).readJson(SUITE_FILE, suiteRecordSchema);
  const foreign = [...record.runs, ...record.set_aside].find(({ id }) => !isRunOf(record.id, id));
  if (!foreign) return locateTrials(record, dir);
  const message = `${join(dir, SUITE_FILE)} is damaged: ${foreign.id} is not one of its runs`;
  throw usageError('bad_record', message, 'Restore it from a copy.');
}

function isSuiteFolder(dir: string): boolean {
  return existsSync(join(dir, SUITE_FILE));
}

/** Oldest first, less the damaged ones. */
export function listSuites(home: StorePaths): SuiteResult[] {
  const folders = existsSync(home.suites) ? readdirSync(home.suites).map((name) => join(home.suites, name)) : [];
  const suites = folders.filter(isSuiteFolder).flatMap((dir) => {
    try {
      return readSuite(dir);
    } catch (error) {
      if (error instanceof DogfoodError) return [];
      throw error;
    }
  });
  return suites.sort((a, b) => (a.started_at + a.id < b.started_at + b.id ? -1 : 1));
}

/** `last` is whatever ran last: a suite, unless a run outside every suite is newer. */
function lastSuite(home: StorePaths): SuiteResult | undefined {
  const suites = listSuites(home);
  const newest = suites.at(-1);
  const run = newest && listRuns(home).at(-1)?.record;
  if (!run || run.started_at < newest.started_at) return newest;
  return suites.findLast(({ id }) => isRunOf(id, run.id));
}

/** Finds a suite by its id, the path of its folder or its suite.json, or the word `last`. */
export function lookUpSuite(home: StorePaths, reference: string): SuiteResult | undefined {
  if (reference === 'last') return lastSuite(home);
  const path = basename(reference) === SUITE_FILE ? dirname(reference) : reference;
  const dir = [...(isRunId(reference) ? [join(home.suites, reference)] : []), path].find(isSuiteFolder);
  return dir ? readSuite(realpathSync(dir)) : undefined;
}

/** Both suites of a comparison of builds, given either, if the other still lies beside it. */
export function pairOf(suite: SuiteResult): [SuiteResult, SuiteResult] | undefined {
  const [a, b] = [suite.pair?.a, suite.pair?.b].map((id) => {
    const dir = id && join(dirname(suite.dir), id);
    return id === suite.id ? suite : dir && isSuiteFolder(dir) && readSuite(dir);
  });
  return a && b && a.id !== b.id ? [a, b] : undefined;
}
