import { listSome, plural, printable } from '../core/text/format.js';
import { formatAge } from '../core/text/units.js';
import type { RecordedAssertion } from '../record/run/assertions.js';
import { testsNotRun } from '../record/run/not-run.js';
import type { Comparison, Tally } from '../record/suite/summary.js';
import { type TrialResult, taskLabel, varsLabel } from '../record/suite/trial.js';
import { flipOutcomeOf, groundsOf, leadLines, outcomeOf, SIDES_LEGEND, sideRows } from '../stats/comparison-wording.js';
import { findingsOf, nameOf } from '../stats/history/wording.js';
import * as say from '../stats/wording.js';
import { assertionMarks, declaredAssertions } from './assertions.js';
import { buildRows } from './builds.js';
import { causesOf, type Explanation, explainTrial, taskLabelsOf } from './causes.js';
import { type FailedTest, failedTests, firstLines } from './failed-tests.js';
import { buildLabels, clip, type Group, lastGroup, leadOf, type Report } from './model.js';
import { readTrial } from './read/folder.js';
import { withoutColours } from './read/room.js';

/** Five lists of this size still fit in a pull request comment, which holds 65,536 characters. */
const LIST_CHARACTERS = 10_000;
/** Of several builds, so many get tables of their own. */
const MOST_DETAILED = 2;
const LONGEST_TEXT = 200;
const MOST_BUILDS = 20;

/** Others' text goes in code, where nothing becomes a link, a mention, a tag or a table cell. */
function code(text: string): string {
  const line = clip(printable(text), LONGEST_TEXT);
  if (/^[^`|<>&\\[\]]+$/.test(line)) return `\`${line}\``;
  return `<code>${line.replace(/[!-/:-@[-`{-~]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</code>`;
}

/** A sentence stays prose for as long as it has only words and plain punctuation. */
function prose(text: string): string {
  const [plain = ''] = /^(?:[a-z\d,;'%/=()-]+[.:]?(?: |$))*/i.exec(clip(text, LONGEST_TEXT)) ?? [];
  return plain.length === text.length ? plain : plain + code(text.slice(plain.length));
}

/** A figure may hold the name of a fixture or of a model. */
function figureText(text: string): string {
  return /^(?:[a-z\d,;'%=+≥→–-]+(?:\.\d+[a-z%]*)?:?(?: |$))*$/i.test(text) ? text : prose(text);
}

function fitting(lines: readonly string[]): string {
  let room = LIST_CHARACTERS;
  const kept = lines.filter((line) => {
    room -= line.length + 1;
    return room >= 0;
  });
  const rest = lines.length - kept.length;
  return kept.join('\n') + (rest > 0 ? `\n\nAnd ${rest} more.` : '');
}

function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const rule = header.map((_, column) => (column === 0 ? '---' : '--:'));
  return fitting([header, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`));
}

function tallyTable(heading: string, rows: [string, Tally][]): string {
  const metered = rows.some(([, { usage }]) => usage);
  const cells = rows.map(([name, tally]) => [
    name,
    say.fraction(tally),
    say.range(tally.interval),
    say.othersOf(tally),
    say.timeOf(tally.median_ms),
    ...(metered ? [say.tokensOf(tally.usage), say.costOf(tally.usage)] : []),
  ]);
  return table(
    [heading, 'Passed', '95% interval', 'Others', 'Median subject time', ...(metered ? ['Tokens', 'Cost'] : [])],
    cells,
  );
}

/** The worst come first, so that they survive when a list is cut. */
function summaryTables({ summary: { variants, fixtures } }: Group): string[] {
  const worstFirst = fixtures.toSorted((a, b) => (a.pass_rate ?? -1) - (b.pass_rate ?? -1));
  return [
    tallyTable(
      'Matrix',
      variants.map((variant) => [code(varsLabel(variant.vars)), variant]),
    ),
    tallyTable(
      'Fixture',
      worstFirst.map((task) => [code(taskLabel(task)) + (task.flaky ? ' flaky' : ''), task]),
    ),
  ];
}

function comparisonTables(comparison: Comparison): string[] {
  const flipped = new Set(comparison.flipped.map(taskLabel));
  const rows = comparison.fixtures
    .toSorted((a, b) => Math.abs(b.difference) - Math.abs(a.difference))
    .map((task) => [
      code(taskLabel(task)) + (flipped.has(taskLabel(task)) ? ' **flipped**' : ''),
      say.fraction(task.a),
      say.fraction(task.b),
      say.signed(task.difference),
    ]);
  const fresh = comparison.confirmation?.fixtures.map((task) => [
    code(taskLabel(task)),
    say.fraction(task.a),
    say.fraction(task.b),
    flipOutcomeOf(task),
  ]);
  const name = comparison.side.toUpperCase();
  return [
    table(['Followed up, with all its trials', 'A', name, 'Flip'], fresh ?? []),
    table(['Fixture', 'A', name, 'Points'], rows),
  ];
}

/** What to do and why, for the side that did worst and then for the others, and the sides next to each other. */
function comparisonLead({ comparison, comparisons = [], spending }: Report): string[] {
  if (!comparison) return [];
  const others = comparisons.filter((other) => other !== comparison);
  const [header = [], ...rows] = sideRows([comparison, ...others].sort((a, b) => a.side.localeCompare(b.side)));
  return [
    leadLines(comparison, spending, code).join(' '),
    fitting(others.map((other) => `- **${outcomeOf(other)}.** ${leadLines(other, undefined, code).join(' ')}`)),
    table(header, rows),
    `${groundsOf(comparison)} ${SIDES_LEGEND}`,
  ];
}

function detailOf({ detail }: Pick<Explanation, 'detail'>): string {
  return detail.map((line) => `<br>${code(line.trim())}`).join('');
}

function faults({ side, runs }: Group): string {
  const causes = causesOf(runs);
  const lines = causes.map((cause) => {
    const where = `${plural(cause.trials.length, 'trial')} of ${code(listSome(taskLabelsOf(cause), 3))}`;
    return `- **${cause.verdict}**, ${where}, such as ${code(cause.trials[0].id)}: ${code(cause.title)}${detailOf(cause)}`;
  });
  if (lines.length === 0) return '';
  const title = `${new Set(causes.flatMap(({ trials }) => trials)).size} did not pass${side && ` in ${side}`}`;
  return `<details><summary>${title}</summary>\n\n${fitting(lines)}\n\n</details>`;
}

function testsOf(trial: TrialResult): string {
  const read = readTrial(trial, (_, { verification }) => ({ notRun: testsNotRun(verification) }));
  return say.testsOf(trial.tests, typeof read === 'string' ? 0 : read.notRun);
}

function rewardsOf(trial: TrialResult): string {
  const read = readTrial(trial, (_, { rewards = {} }) => rewards);
  return typeof read === 'string' || Object.keys(read).length === 0 ? '' : ` Rewards: ${code(say.rewardsText(read))}.`;
}

function failedTestList(trial: TrialResult): string {
  const failed = readTrial(trial, (_, { verification }) => failedTests(verification));
  const item = ({ id, message }: FailedTest): string =>
    `- ${code(id)}${detailOf({ detail: firstLines(withoutColours(message), 3) })}`;
  return typeof failed === 'string' ? '' : fitting(failed.map(item));
}

function failedAssertionList(trial: TrialResult): string {
  const failed = readTrial(trial, (_, record) =>
    declaredAssertions(record).filter(({ outcome }) => outcome !== 'passed'),
  );
  const item = (assertion: RecordedAssertion): string => {
    const { name, outcome, reason = '' } = assertion;
    const detail = detailOf({ detail: firstLines(withoutColours(reason), 3) });
    return `- ${code(name)}: ${[outcome, ...assertionMarks(assertion)].join(', ')}${detail}`;
  };
  return typeof failed === 'string' ? '' : fitting(failed.map(item));
}

/** A table of one trial would say little, and nothing of its tests. */
function loneTrial({ groups }: Report): string[] | undefined {
  const [trial, ...others] = [...groups[0].runs, ...groups[0].setAside];
  if (!trial || others.length > 0 || groups.length > 1) return undefined;
  const tests = trial.tests ? ` Tests: ${testsOf(trial)}.` : '';
  const outcome = `**${trial.verdict}** on ${code(taskLabel(trial))}.${tests}${rewardsOf(trial)}`;
  if (trial.verdict === 'passed') return [outcome, failedAssertionList(trial)];
  const why = explainTrial(trial);
  return [
    `${outcome} ${code(why.title)}${why.quotesCheck ? '' : detailOf(why)}`,
    failedAssertionList(trial),
    failedTestList(trial),
  ];
}

/** What changed from build to build, and each build's figures. */
function buildTables(report: Report): string[] {
  const { history } = report;
  const findings = history?.fixtures.flatMap((row) =>
    findingsOf(row, history).map(({ text }) => `- ${code(nameOf(row))} ${prose(text)}`),
  );
  const [header = [], ...rows] = buildRows(report);
  return [
    fitting(findings ?? []),
    table(
      header,
      rows.slice(-MOST_BUILDS).map(([name = '', ...cells]) => [code(name), ...cells]),
    ),
  ];
}

function tables(report: Report): string[] {
  const { groups, comparison } = report;
  if (comparison) return [...comparisonTables(comparison), ...groups.map(faults)];
  const ofGroup = (group: Group): string[] => [...summaryTables(group), faults({ ...group, side: '' })];
  if (groups.length === 1) return ofGroup(groups[0]);
  const newestFirst = groups.slice(-MOST_DETAILED).reverse();
  return [...buildTables(report), ...newestFirst.flatMap((group) => [`### ${code(group.side)}`, ...ofGroup(group)])];
}

export function renderMarkdown(report: Report): string {
  const { headline, figures } = leadOf(report);
  const named = report.comparison ? report.groups : [{ ...lastGroup(report), side: '' }];
  const builds = named.flatMap((group) =>
    buildLabels(group).map(
      (label) =>
        `${group.side || 'Build'}: ${code(label)}${group.stored ? `, ${formatAge(group.stored.age_ms)} old` : ''}`,
    ),
  );
  const blocks = [
    `## dogfood: ${headline}`,
    ...comparisonLead(report),
    [code(report.title), ...builds].join(' · '),
    figures
      .map(({ label, value, detail }) => `- ${label}: **${figureText(value)}** (${figureText(detail)})`)
      .join('\n'),
    fitting(report.caveats.map(({ message }) => `> - ${prose(message)}`)),
    ...(loneTrial(report) ?? tables(report)),
  ];
  return `${blocks.filter((block) => block !== '').join('\n\n')}\n`;
}
