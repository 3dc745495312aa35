import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { DogfoodError, errnoOf, usageError } from '../../core/errors.js';
import { nearest } from '../../core/text.js';
import type { RunRecord } from '../../record/run.js';
import { FILES, RunFolder } from './folder.js';
import { LIVE, lock } from './lock.js';
import type { StorePaths } from './paths.js';

export function isRunId(text: string): boolean {
  return /^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$/.test(text) && !text.includes('..') && text !== 'last';
}

/** Sorts by time, and is unique among launchers side by side. */
export function newId(): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, '');
  return `${time.replace('T', '-')}-${randomBytes(3).toString('hex')}`;
}

function taken(id: string): Error {
  return usageError('run_exists', `the run ${id} already exists`, `Pick another --run-id, or \`dogfood rm ${id}\`.`);
}

export function checkNewId(home: StorePaths, id: string): void {
  if (!isRunId(id)) {
    const hint =
      'Use up to 200 letters, digits, dots, dashes and underscores, starting with a letter or digit; no ".." and not "last".';
    throw usageError('bad_run_id', `"${id}" cannot be a run id`, hint);
  }
  if (lstatSync(join(home.runs, id), { throwIfNoEntry: false })) throw taken(id);
}

/** Makes and locks a run's folder. It is private, since a credential may lie in it until the run ends. */
export function createRunFolder(home: StorePaths, id: string): RunFolder {
  const dir = join(home.runs, id);
  mkdirSync(home.runs, { recursive: true });
  try {
    mkdirSync(dir, 0o700);
  } catch (error) {
    throw errnoOf(error) === 'EEXIST' ? taken(id) : error;
  }
  lock(dir);
  return new RunFolder(dir);
}

function isRunFolder(dir: string): boolean {
  const marks = [FILES.record, `${LIVE}/1`, ...(existsSync(join(dir, FILES.events)) ? [FILES.manifest] : [])];
  return marks.some((mark) => {
    try {
      return lstatSync(join(dir, mark), { throwIfNoEntry: false }) !== undefined;
    } catch {
      return false;
    }
  });
}

export function runFolders(home: StorePaths): RunFolder[] {
  const entries = existsSync(home.runs) ? readdirSync(home.runs, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isDirectory() && isRunFolder(join(home.runs, entry.name)))
    .map((entry) => new RunFolder(join(home.runs, entry.name)));
}

export interface ListedRun {
  folder: RunFolder;
  /** Undefined if there is none yet, or it cannot be read; `problem` then says why. */
  record?: RunRecord;
  problem?: string;
}

/** Every run in the runs folder, oldest first. One damaged run does not hide the others. */
export function listRuns(home: StorePaths): ListedRun[] {
  const runs = runFolders(home).map((folder): ListedRun => {
    try {
      return { folder, record: folder.record() };
    } catch (error) {
      if (!(error instanceof DogfoodError) && !errnoOf(error)) throw error;
      return { folder, problem: (error as Error).message };
    }
  });
  const order = ({ record, folder }: ListedRun): string => `${record?.started_at ?? ''} ${folder.name}`;
  return runs.sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

/** Finds a run by its id, its folder's path, or the word `last`. */
export function findRun(home: StorePaths, reference: string): RunFolder {
  if (reference === 'last') {
    const last = listRuns(home).at(-1);
    if (last) return last.folder;
    throw usageError('no_such_run', `there is no run in ${home.runs} yet`, 'Make one with `dogfood run`.');
  }
  const dir = [...(isRunId(reference) ? [join(home.runs, reference)] : []), reference].find(isRunFolder);
  if (reference !== '' && dir) return new RunFolder(realpathSync(dir));
  const ids = runFolders(home).map((folder) => folder.name);
  const hint =
    ids.length > 0
      ? `Did you mean ${nearest(reference, ids)}? \`dogfood ls\` lists them.`
      : 'Name its folder, or use --runs-dir.';
  throw usageError('no_such_run', `"${reference}" is no run in ${home.runs}, and no run folder`, hint);
}
