import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errnoOf, usageError } from '../../core/errors.js';
import { nearest, shellQuote } from '../../core/text/format.js';
import { isRunOf, SUITE_FILE } from '../../record/suite/ids.js';
import { FILES, RunFolder } from './folder.js';
import { type ListedRun, listFolders } from './listing.js';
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

export function checkNewId(store: StorePaths, id: string): void {
  if (!isRunId(id)) {
    const hint =
      'Use up to 200 letters, digits, dots, dashes and underscores, starting with a letter or digit; no ".." and not "last".';
    throw usageError('bad_run_id', `"${id}" cannot be a run id`, hint);
  }
  if (lstatSync(join(store.runs, id), { throwIfNoEntry: false })) throw taken(id);
}

/** Makes and locks a run's folder. It is private, since a credential may lie in it until the run ends. */
export function createRunFolder(store: StorePaths, id: string): RunFolder {
  const dir = join(store.runs, id);
  mkdirSync(store.runs, { recursive: true });
  try {
    mkdirSync(dir, 0o700);
  } catch (error) {
    throw errnoOf(error) === 'EEXIST' ? taken(id) : error;
  }
  try {
    lock(dir);
  } catch (error) {
    rmSync(dir, { recursive: true });
    throw error;
  }
  return new RunFolder(dir);
}

/** What a launcher leaves if it is killed between making a run's folder and locking it. It holds no file. */
export function isUnstarted(dir: string): boolean {
  try {
    return readdirSync(dir).every((name) => name === LIVE && readdirSync(join(dir, name)).length === 0);
  } catch {
    return false;
  }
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

export function runFolders(store: StorePaths): RunFolder[] {
  const entries = existsSync(store.runs) ? readdirSync(store.runs, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isDirectory() && isRunFolder(join(store.runs, entry.name)))
    .map((entry) => new RunFolder(join(store.runs, entry.name)));
}

/** Every run in the runs folder, oldest first. */
export function listRuns(store: StorePaths): ListedRun[] {
  return listFolders(store, runFolders(store));
}

function isSuite(reference: string, ids: string[]): Error {
  const run = ids.find((id) => isRunOf(basename(reference), id));
  const show = `\`dogfood show ${shellQuote(reference)}\` names those that did not pass.`;
  const hint = `Name one of its runs${run ? `, such as ${run}` : ''}. ${show}`;
  return usageError('no_such_run', `"${reference}" is a suite, not a run`, hint);
}

/** Finds a run by its id, its folder's path, or the word `last`. */
export function findRun(store: StorePaths, reference: string): RunFolder {
  if (reference === 'last') {
    const last = listRuns(store).at(-1);
    if (last) return last.folder;
    throw usageError('no_such_run', `there is no run in ${store.runs} yet`, 'Make one with `dogfood run`.');
  }
  const byId = isRunId(reference) ? [join(store.runs, reference)] : [];
  const dir = [...byId, reference].find(isRunFolder) ?? byId.find(isUnstarted);
  if (reference !== '' && dir) return new RunFolder(realpathSync(dir));
  const ids = runFolders(store).map((folder) => folder.name);
  if (reference !== '' && [join(store.suites, reference), reference].some((one) => existsSync(join(one, SUITE_FILE))))
    throw isSuite(reference, ids);
  const guess = nearest(reference, ids);
  const listed = `${guess ? `Did you mean ${guess}? ` : ''}\`dogfood ls\` lists them.`;
  const hint = ids.length > 0 ? listed : 'Name its folder, or use --runs-dir.';
  throw usageError('no_such_run', `"${reference}" is no run in ${store.runs}, and no run folder`, hint);
}
