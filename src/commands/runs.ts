import { dirname } from 'node:path';
import { whole } from '../config/fields.js';
import { flagValue } from '../context/flags.js';
import type { PlaceOptions } from '../context/options.js';
import { findStore } from '../context/settings.js';
import { usageError } from '../core/errors.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import { FILES, RunFolder, type RunState } from '../evidence/store/folder.js';
import { inUse } from '../evidence/store/lock.js';
import type { StorePaths } from '../evidence/store/paths.js';
import { findRun, listRuns, runFolders } from '../evidence/store/runs.js';
import { isRunOf, lookUpSuite } from '../evidence/store/suites.js';
import type { Verdict } from '../record/common.js';
import type { Changes, RunResult } from '../record/run.js';
import { isStale } from '../record/stale.js';
import type { TestCounts } from '../record/tests.js';
import { patchBetween } from '../tree/git/patch.js';
import { removeTree } from '../tree/remove.js';
import { changesBetween, type Tree } from '../tree/tree.js';

export interface OneRun extends PlaceOptions {
  /** An id, a run folder's path, or `last`. */
  run: string;
}

/** The fields from the record are null for a run whose record cannot be read; `problem` says why. */
export interface RunSummary {
  id: string;
  dir: string;
  state: RunState;
  verdict: Verdict | null;
  started_at: string | null;
  fixture: string | null;
  tests: TestCounts | null;
  duration_ms: number | null;
  stale: boolean;
  problem?: string | undefined;
}

/** The runs in the runs folder, oldest first. */
export function ls(options: PlaceOptions = {}): { runs: RunSummary[] } {
  const runs = listRuns(findStore(options)).map(({ folder, record, problem }) => ({
    id: folder.name,
    dir: folder.dir,
    state: folder.state(),
    verdict: record?.verdict ?? null,
    started_at: record?.started_at ?? null,
    fixture: record?.fixture.name ?? null,
    tests: record?.tests ?? null,
    duration_ms: record?.timings.total_ms ?? null,
    stale: record !== undefined && isStale(record.provenance),
    problem,
  }));
  return { runs };
}

export function show(options: OneRun): RunResult & { state: RunState } {
  const folder = findRun(findStore(options), options.run);
  return { ...folder.result(), state: folder.state() };
}

export interface DiffOptions extends OneRun {
  /** Gives the fixture against the checkpoint after this round, instead of the final workspace. */
  round?: string | number | undefined;
  /** Starts from the checkpoint after this round, instead of the fixture. */
  since?: string | number | undefined;
}

export interface DiffResult {
  id: string;
  changes: Changes;
  /** For `git apply`. It is read as it is iterated. */
  patch: Iterable<Buffer>;
}

/** The checkpoint that `--round` names. */
export function checkpointOf(folder: RunFolder, snapshots: Snapshots, round: number): Tree {
  if (snapshots.has(`round-${round}`)) return snapshots.load(`round-${round}`);
  const hint = `\`dogfood show ${folder.name}\` lists its rounds.`;
  throw usageError('no_such_round', `${folder.name} has no checkpoint for round ${round}`, hint);
}

export function diff(options: DiffOptions): DiffResult {
  const folder = findRun(findStore(options), options.run);
  const round = flagValue(whole, options.round, '--round');
  const since = flagValue(whole, options.since, '--since');
  const { id, rounds, changes } = folder.record();
  if (round === undefined && since === undefined && folder.state() === 'finished') {
    return { id, changes, patch: folder.chunks(FILES.diff) };
  }
  const snapshots = new Snapshots(folder);
  const latest = rounds.findLast((one) => snapshots.has(`round-${one.round}`))?.round ?? 0;
  const [before, after] = [
    checkpointOf(folder, snapshots, since ?? 0),
    checkpointOf(folder, snapshots, round ?? latest),
  ];
  return { id, changes: changesBetween(before, after), patch: patchBetween(before, after) };
}

/** A suite stands for its folder and all its runs. `last` is always one run. */
function foldersNamed(store: StorePaths, reference: string): RunFolder[] {
  const suite = reference === 'last' ? undefined : lookUpSuite(store, reference);
  if (!suite) return [findRun(store, reference)];
  const runs = runFolders(store).filter(({ name }) => isRunOf(suite.id, name));
  return [...runs, new RunFolder(suite.dir)];
}

/** Removes runs or suites, all or none. Only what lies directly in the runs folder or the suites folder can go. */
export async function rm(options: PlaceOptions & { runs: string[] }): Promise<{ runs: { id: string; dir: string }[] }> {
  const store = findStore(options);
  const folders = new Map(
    options.runs.flatMap((run) => foldersNamed(store, run)).map((folder) => [folder.dir, folder]),
  );
  for (const folder of folders.values()) {
    if (![store.runs, store.suites].includes(dirname(folder.dir))) {
      const hint = 'rm deletes nothing outside it; name the folder that holds the run with --runs-dir.';
      throw usageError('outside_runs', `${folder.dir} is not in the runs folder ${store.runs}`, hint);
    }
    if (folder.state() === 'running') throw inUse(folder.dir);
  }
  for (const dir of folders.keys()) await removeTree(dir);
  return { runs: Array.from(folders.values(), ({ name, dir }) => ({ id: name, dir })) };
}
