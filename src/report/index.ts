import { writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Parsed } from '../context/options.js';
import { findStore } from '../context/settings.js';
import { makeFolders } from '../core/disk/files.js';
import { DogfoodError, messageOf, usageError } from '../core/errors.js';
import { prepareStore, type StorePaths } from '../evidence/store/paths.js';
import { findRun } from '../evidence/store/runs.js';
import { lookUpSuites, pairOf, readSuiteFile, suiteIds } from '../evidence/store/suites.js';
import { type REPORT, STDOUT } from '../options/commands/suites.js';
import type { Note } from '../record/common.js';
import { isRunOf } from '../record/suite/ids.js';
import type { SuiteResult } from '../record/suite/suite.js';
import type { Comparison, Gate, Summary } from '../record/suite/summary.js';
import type { TrialResult } from '../record/suite/trial.js';
import { nothingInCommon } from '../stats/compare.js';
import { reportGate } from '../stats/gate.js';
import { joinShards } from '../stats/shards.js';
import { comparisonReport, type LoneRun, loneRun, mergedReport } from './gather.js';
import { renderHtml } from './html/page.js';
import { renderJunit } from './junit.js';
import { renderMarkdown } from './markdown.js';
import type { Report } from './model.js';

export type ReportFormat = 'html' | 'markdown' | 'junit';

type ReportOptions = Parsed<typeof REPORT>;

export interface ReportResult {
  /** The full paths of what was written. */
  files: Partial<Record<ReportFormat, string>>;
  /** In a comparison, B's. */
  summary: Summary;
  comparison?: Comparison;
  /** With `minPassRate`: whether that summary meets it. */
  gate?: Gate;
  caveats: Note[];
  runs: TrialResult[];
  render(format: ReportFormat): string;
}

const RENDERERS: Record<ReportFormat, (report: Report) => string> = {
  html: renderHtml,
  markdown: renderMarkdown,
  junit: renderJunit,
};

/** A trial that is named by itself keeps its number, if its suite is still beside it. */
function loneRunAt(home: StorePaths, target: string): LoneRun {
  const run = findRun(home, target).result();
  const suite = suiteIds(home).find((id) => isRunOf(id, run.id));
  try {
    const trials = suite === undefined ? [] : readSuiteFile(resolve(home.suites, suite)).runs;
    return loneRun(run, trials.find(({ id }) => id === run.id)?.repeat);
  } catch (error) {
    if (error instanceof DogfoodError) return loneRun(run);
    throw error;
  }
}

function gatherComparison(home: StorePaths, targets: string[]): Report {
  const [a, b] = targets.map((target) => {
    const [first, ...rest] = lookUpSuites(home, target);
    // Where the target is no run either, this says so.
    if (!first) findRun(home, target);
    return first && joinShards([first, ...rest]);
  });
  if (!a || !b || targets.length > 2) {
    throw usageError('bad_flag', '--compare takes two suites', 'Name the earlier build first.');
  }
  const compared = comparisonReport(a, b);
  if (!compared) throw nothingInCommon(a, b);
  return compared;
}

function gather(home: StorePaths, { targets, compare }: ReportOptions): Report {
  if (compare) return gatherComparison(home, targets);
  const suites: SuiteResult[] = [];
  const runs: LoneRun[] = [];
  for (const target of targets) {
    const found = lookUpSuites(home, target);
    if (found.length > 0) suites.push(...found);
    else runs.push(loneRunAt(home, target));
  }
  const [first] = suites;
  // The two halves of a comparison of builds mean nothing added up.
  const pair = first && runs.length === 0 ? pairOf(first) : undefined;
  const isPair = pair && suites.every(({ id }) => pair.some((side) => side.id === id));
  return (isPair && comparisonReport(...pair)) || mergedReport(suites, runs);
}

function refuseStdout(files: ReportOptions['files'] = {}): void {
  const [format] = Object.entries(files).find(([, path]) => path === STDOUT) ?? [];
  if (!format) return;
  const hint = `Give files: {}, and call render('${format}') on the result.`;
  throw usageError('bad_option', `${format} cannot be "${STDOUT}": the library prints nothing`, hint);
}

function write(path: string, text: string): string {
  try {
    makeFolders(dirname(resolve(path)));
    writeFileSync(path, text);
    return resolve(path);
  } catch (error) {
    throw usageError('bad_file', `cannot write ${path}: ${messageOf(error)}`, 'Name a file that you can write.');
  }
}

/** Makes a page, Markdown or JUnit XML from records alone. It needs no engine. */
export async function report(options: ReportOptions): Promise<ReportResult> {
  const home = findStore(options);
  const { minPassRate: minimum } = options;
  refuseStdout(options.files);
  const gathered = gather(home, options);
  const { groups, comparison, caveats } = gathered;
  const { summary, suites } = groups[1] ?? groups[0];
  const gate = minimum === undefined ? undefined : reportGate(summary, suites, caveats, minimum);
  const render = (format: ReportFormat): string => RENDERERS[format]({ ...gathered, gate });
  if (!options.files) prepareStore(home);
  const wanted = Object.entries(options.files ?? { html: resolve(home.state, 'report.html') });
  return {
    files: Object.fromEntries(wanted.map(([format, path]) => [format, write(path, render(format as ReportFormat))])),
    summary,
    ...(comparison && { comparison }),
    ...(gate && { gate }),
    caveats,
    runs: groups.flatMap(({ runs }) => runs),
    render,
  };
}
