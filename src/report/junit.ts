import { listSome } from '../core/text.js';
import { KIB } from '../core/units.js';
import type { Note } from '../record/common.js';
import { type TrialResult, taskKey, taskLabel } from '../record/trial.js';
import { groupBy } from '../stats/basics.js';
import { caveatsOf, isGap, marksOf } from '../stats/caveats.js';
import { tally } from '../stats/tally.js';
import { type Markup, whole, markup as xml } from './markup.js';
import { buildLabel, clip, type Group, type ReadDetails, type Report } from './model.js';

const BYTES_PER_RUN = 8 * KIB;

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}

function counts(runs: readonly TrialResult[], gaps = 0): Markup {
  const { trials, passed, errors, total_ms } = tally(runs);
  const [tests, failures] = [runs.length + gaps, trials - passed];
  return xml`tests="${tests}" failures="${failures}" errors="${errors + gaps}" time="${seconds(total_ms)}"`;
}

function explain(trial: TrialResult, read: ReadDetails): string {
  const details = read(trial, BYTES_PER_RUN);
  if (typeof details === 'string') return details;
  const { reasons, verification } = details.record;
  const failing = [...(verification?.newly_broken ?? []), ...(verification?.still_failing ?? [])];
  const lines = reasons.map(({ code, message }) => `${code}: ${message}`);
  if (failing.length > 0) lines.push(`failing: ${listSome(failing, 20)}`);
  const logs = details.logs.map(({ name, text }) => `--- ${name}\n${text}`);
  return [clip(lines.join('\n'), BYTES_PER_RUN), ...logs].join('\n');
}

/** An unverified trial is a failure and not a skip, which CI would show as green. */
function fault(trial: TrialResult, read: ReadDetails): Markup {
  const element = trial.verdict === 'error' ? 'error' : 'failure';
  const message = trial.reason?.message ?? trial.verdict;
  return xml`<${element} type="${trial.verdict}" message="${message}">${whole(explain(trial, read))}</${element}>\n`;
}

function testCase(trial: TrialResult, name: string, read: ReadDetails): Markup {
  const title = `${taskLabel(trial)} #${trial.repeat}`;
  const remarks = [`run ${trial.id}`, ...marksOf([trial])].join(', ');
  return xml`<testcase classname="${name}" name="${title}" time="${seconds(trial.duration_ms)}">
    ${trial.verdict !== 'passed' && fault(trial, read)}<system-out>${remarks}</system-out>
    </testcase>\n`;
}

/** Some readers show the properties and others the output, so the caveats go in both. */
function testSuite(runs: [TrialResult, ...TrialResult[]], group: Group, report: Report, read: ReadDetails): Markup {
  const name = (group.side && `${group.side}: `) + taskLabel(runs[0]);
  const notes = [
    ...group.builds.slice(0, 5).map((build) => ({ code: 'build', message: buildLabel(build) })),
    ...(report.comparison ? [{ code: 'outcome', message: report.comparison.outcome }] : []),
    ...caveatsOf(runs),
    ...report.caveats.filter(({ code }) => !group.summary.caveats.some((own) => own.code === code)),
  ];
  return xml`<testsuite name="${name}" ${counts(runs)} skipped="0">
    <properties>
    ${notes.map(({ code, message }) => xml`<property name="${code}" value="${message}"/>\n`)}</properties>
    ${runs.map((trial) => testCase(trial, name, read))}<system-out>${notes.map(({ message }) => `${message}\n`)}</system-out>
    </testsuite>\n`;
}

/** Without this, a suite that was stopped before its first failure would look green. */
function gapSuite({ code, message }: Note): Markup {
  return xml`<testsuite name="dogfood" ${counts([], 1)} skipped="0">
    <testcase classname="dogfood" name="every trial is here" time="0"><error type="${code}" message="${message}"/></testcase>
    </testsuite>\n`;
}

/** A test suite for each fixture, and a test case for each trial. */
export function renderJunit(report: Report, read: ReadDetails): string {
  const suites = report.groups.map((group) =>
    [...groupBy(group.runs, taskKey).values()].map((runs) => testSuite(runs, group, report, read)),
  );
  const gaps = report.caveats.filter(isGap);
  const trials = report.groups.flatMap(({ runs }) => runs);
  return xml`<?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="dogfood ${report.title}" ${counts(trials, gaps.length)}>
    ${suites}${gaps.map(gapSuite)}</testsuites>\n`.source;
}
