import { VERSION } from '../../core/version.js';
import { type TrialResult, taskKey, taskLabel, varsLabel } from '../../record/suite/trial.js';
import { groupBy } from '../../stats/basics.js';
import { marksOf } from '../../stats/caveats.js';
import { scoreOf } from '../../stats/tally.js';
import { flipOutcomeOf, groundsOf } from '../../stats/wording.js';
import { causesOf } from '../causes.js';
import { buildLabels, type Group, leadOf, type Report } from '../model.js';
import type { PageData, PageRow, PageTrial } from './data.js';

export type Keys = ReadonlyMap<TrialResult, string>;

/** Folders from two machines can hold runs of the same name. */
export function keysOf({ groups }: Report): Keys {
  const all = groups.flatMap(({ runs, fresh, setAside }) => [...runs, ...fresh, ...setAside]);
  const byId = [...groupBy(all, ({ id }) => id).values()];
  return new Map(
    byId.flatMap((same) => same.map((one, index) => [one, index > 0 ? `${one.id}~${index + 1}` : one.id])),
  );
}

function keysIn(trials: readonly TrialResult[], keys: Keys): string[] {
  return trials.flatMap((trial) => keys.get(trial) ?? []);
}

function trialsOf({ side, runs, fresh, setAside }: Group, keys: Keys): PageTrial[] {
  const all = [...runs, ...fresh, ...setAside];
  return all.map((trial, index) => ({
    key: keys.get(trial) ?? trial.id,
    id: trial.id,
    task: taskLabel(trial),
    side,
    repeat: all.length > 1 || trial.repeat > 1 ? trial.repeat : undefined,
    setAside: index >= runs.length + fresh.length,
    verdict: trial.verdict,
    reason: trial.reason,
    duration_ms: trial.duration_ms,
    marks: marksOf([trial]),
    doubtful: trial.stale || trial.weaker,
  }));
}

/** A row for each task, with its trials on each side. */
function rowsOf(sides: TrialResult[][], keys: Keys, more: (key: string, own: TrialResult[][]) => Partial<PageRow>) {
  const bySide = sides.map((trials) => groupBy(trials, taskKey));
  return Array.from(groupBy(sides.flat(), taskKey), ([key, [task]]): PageRow => {
    const own = bySide.map((side) => side.get(key) ?? []);
    const names = { task: taskLabel(task), fixture: task.fixture, vars: varsLabel(task.vars) };
    return { ...names, marks: [], trials: own.map((trials) => keysIn(trials, keys)), ...more(key, own) };
  });
}

function gridRows({ groups, comparison }: Report, keys: Keys): PageRow[] {
  const sides = groups.map(({ runs }) => runs);
  if (!comparison) {
    const tallies = new Map(groups[0].summary.fixtures.map((task) => [taskKey(task), task]));
    return rowsOf(sides, keys, (key) => ({ tally: tallies.get(key), marks: tallies.get(key)?.flaky ? ['flaky'] : [] }));
  }
  const differences = new Map(comparison.fixtures.map((task) => [taskKey(task), task.difference]));
  const flipped = new Set(comparison.flipped.map(taskKey));
  const size = ({ change }: PageRow): number => Math.abs(change?.difference ?? 0);
  return rowsOf(sides, keys, (key, own) => ({
    marks: flipped.has(key) ? ['flipped'] : [],
    change: { scores: own.map(scoreOf), difference: differences.get(key) ?? null },
  })).sort((a, b) => size(b) - size(a));
}

function freshRows({ groups, comparison }: Report, keys: Keys): PageRow[] {
  const flips = new Map(comparison?.confirmation?.fixtures.map((task) => [taskKey(task), flipOutcomeOf(task)]));
  const sides = groups.map(({ fresh }) => fresh);
  return rowsOf(sides, keys, (key) => ({ marks: [flips.get(key) ?? []].flat() }));
}

export function overviewOf(report: Report, keys: Keys): PageData {
  const { title, groups, comparison, caveats } = report;
  return {
    title,
    version: VERSION,
    ...leadOf(report),
    comparison: comparison && { outcome: comparison.outcome, grounds: groundsOf(comparison) },
    builds: groups.flatMap((group) => buildLabels(group).map((label) => ({ side: group.side, label }))),
    caveats,
    causes: groups
      .toReversed()
      .flatMap(({ side, runs }) => causesOf(runs).map((one) => ({ ...one, side, trials: keysIn(one.trials, keys) }))),
    variants: comparison ? [] : groups[0].summary.variants.map((tally) => ({ vars: varsLabel(tally.vars), tally })),
    rows: gridRows(report, keys),
    fresh: freshRows(report, keys),
    setAside: rowsOf(
      groups.map(({ setAside }) => setAside),
      keys,
      () => ({}),
    ),
    trials: groups.flatMap((group) => trialsOf(group, keys)),
  };
}
