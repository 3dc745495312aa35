import type { Parsed } from '../../context/options.js';
import { findStore } from '../../context/settings.js';
import type { RunState } from '../../evidence/store/folder.js';
import { findRun, listRuns } from '../../evidence/store/runs.js';
import type { LS, SHOW } from '../../options/commands/kept.js';
import type { Verdict } from '../../record/common.js';
import type { ReplayRecord } from '../../record/model/replay.js';
import type { RunResult } from '../../record/run/run.js';
import type { TestCounts } from '../../record/run/tests.js';

/** The fields from the record are null for a run whose record cannot be read; `problem` says why. */
export interface RunSummary {
  id: string;
  dir: string;
  state: RunState;
  verdict: Verdict | null;
  started_at: string | null;
  fixture: string | null;
  tests: TestCounts | null;
  /** Required tests that are in none of those counts. */
  tests_not_run?: number | undefined;
  duration_ms: number | null;
  stale: boolean;
  replay?: ReplayRecord | undefined;
  problem?: string | undefined;
}

const NO_RECORD = { verdict: null, started_at: null, fixture: null, tests: null, duration_ms: null, stale: false };

/** The runs in the runs folder, oldest first. */
export function ls(options: Parsed<typeof LS>): { runs: RunSummary[] } {
  const runs = listRuns(findStore(options)).map(({ folder, headline = NO_RECORD, problem }) => ({
    id: folder.name,
    dir: folder.dir,
    state: folder.state(),
    ...headline,
    problem,
  }));
  return { runs };
}

export function show(options: Parsed<typeof SHOW>): RunResult & { state: RunState } {
  const folder = findRun(findStore(options), options.run);
  return { ...folder.result(), state: folder.state() };
}
