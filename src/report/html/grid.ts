import type { Comparison, Tally } from '../../record/summary.js';
import { type Task, type TrialResult, taskKey, taskLabel, varsLabel } from '../../record/trial.js';
import { groupBy } from '../../stats/basics.js';
import { marksOf } from '../../stats/caveats.js';
import { scoreOf } from '../../stats/tally.js';
import * as say from '../../stats/wording.js';
import { type Content, markup as html, type Markup } from '../markup.js';
import type { Group, Report } from '../model.js';
import { tags } from './parts.js';

/** The id of the element that holds a run. */
export type AnchorOf = (trial: TrialResult) => string | undefined;

const KEYS = { '← → ↑ ↓': 'move', n: 'next fault', Enter: 'into the run', Esc: 'back', '/': 'filter' };

function cells(trials: readonly TrialResult[], anchorOf: AnchorOf): Markup {
  const cell = (trial: TrialResult): Markup => {
    const label = [`${taskLabel(trial)}, trial ${trial.repeat}: ${trial.verdict}`, ...marksOf([trial])].join(', ');
    const doubt = (trial.stale || trial.weaker) && ' doubtful';
    return html`<a class="cell ${trial.verdict}${doubt}" href="#${anchorOf(trial)}"
      title="${label}" aria-label="${label}"></a>`;
  };
  return html`<td class="trials"><div>${trials.map(cell)}</div></td>`;
}

function taskName({ fixture, vars }: Task, marks: string[]): Markup {
  return html`<th scope="row">${fixture}${tags(marks)}<small>${varsLabel(vars)}</small></th>`;
}

function intervalBar({ interval, pass_rate }: Tally): Content {
  if (!interval || pass_rate === null) return undefined;
  const [low, high, rate] = [...interval, pass_rate].map((share) => Math.round(share * 60) + 4);
  return html`<svg class="interval" viewBox="0 0 68 10" role="img"><title>95% interval ${say.range(interval)}</title>
    <path d="M4 5H64"/><path d="M${low} 5H${high}"/><circle cx="${rate}" cy="5" r="3.5"/></svg>`;
}

function table(headings: Content[], rows: Content): Markup {
  const head = headings.map((heading) => heading && html`<th scope="col">${heading}</th>`);
  return html`<table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table>`;
}

function summaryTables({ runs, summary }: Group, anchorOf: AnchorOf): Content {
  const priced = typeof summary.usage?.cost === 'number';
  const headings = ['Passed', '95% interval', 'Time', summary.usage && 'Tokens', priced && 'Cost'];
  const figures = (tally: Tally): Content =>
    [
      say.fraction(tally),
      intervalBar(tally) ?? say.NO_FIGURE,
      say.timeOf(tally.median_ms),
      summary.usage && say.tokensOf(tally.usage),
      priced && say.costOf(tally.usage),
    ].map((figure) => figure && html`<td>${figure}</td>`);
  const trials = groupBy(runs, taskKey);
  const variants = summary.variants.map(
    (one) => html`<tr><th scope="row">${varsLabel(one.vars)}</th>${figures(one)}</tr>`,
  );
  const tasks = summary.fixtures.map(
    (task) => html`<tr>${taskName(task, task.flaky ? ['flaky'] : [])}
      ${cells(trials.get(taskKey(task)) ?? [], anchorOf)}${figures(task)}</tr>`,
  );
  return [
    variants.length > 0 && table(['Matrix', ...headings], variants),
    table(['Fixture', 'Trials', ...headings], tasks),
  ];
}

function comparisonTable(groups: readonly Group[], comparison: Comparison, anchorOf: AnchorOf): Markup {
  const sides = groups.map(({ runs }) => groupBy(runs, taskKey));
  const changes = new Map(comparison.fixtures.map((task) => [taskKey(task), task.difference]));
  const flipped = new Set(comparison.flipped.map(taskKey));
  const row = ([key, [task]]: [string, [Task, ...Task[]]]): Markup => {
    const change = changes.get(key);
    const tone = change ? (change > 0 ? 'better' : 'worse') : '';
    const both = sides.map((side) => side.get(key) ?? []);
    return html`<tr>${taskName(task, flipped.has(key) ? ['flipped'] : [])}${both.map((trials) => cells(trials, anchorOf))}
      <td>${both.map((trials) => say.fraction(scoreOf(trials))).join(' → ')}</td>
      <td class="change ${tone}">${change === undefined ? 'left out' : say.signed(change)}</td></tr>`;
  };
  const tasks = groupBy(
    groups.flatMap(({ runs }) => runs),
    taskKey,
  );
  return table(['Fixture', 'A', 'B', 'Passed', 'Points'], [...tasks].map(row));
}

function setAsideTable({ side, setAside }: Group, anchorOf: AnchorOf): Content {
  const rows = [...groupBy(setAside, taskKey).values()].map(
    (trials) => html`<tr>${taskName(trials[0], [])}${cells(trials, anchorOf)}</tr>`,
  );
  return (
    rows.length > 0 && table([`Set aside${side && ` in ${side}`}`, 'Tried again or interrupted; in no rate'], rows)
  );
}

export function gridMarkup({ groups, comparison }: Report, anchorOf: AnchorOf): Markup {
  const verdicts = new Set(
    groups.flatMap(({ runs, setAside }) => [...runs, ...setAside]).map(({ verdict }) => verdict),
  );
  const dense = groups.some(({ runs }) => runs.some(({ repeat }) => repeat > 10));
  const legend = [...verdicts].map((verdict) => html`<span><i class="cell ${verdict}"></i>${verdict}</span>`);
  const keys = Object.entries(KEYS).map(([key, effect]) => html`<span><kbd>${key}</kbd> ${effect}</span>`);
  return html`<section id="grid" aria-label="Fixtures and trials"><div class="tools">
    <input id="filter" type="search" placeholder="Filter fixtures" aria-label="Filter fixtures">
    <label><input id="faults" type="checkbox"> Hide those that always pass</label></div>
    <div class="tables${dense && ' dense'}">
    ${comparison ? comparisonTable(groups, comparison, anchorOf) : summaryTables(groups[0], anchorOf)}
    ${groups.map((group) => setAsideTable(group, anchorOf))}</div>
    <p class="legend">${legend}</p><p class="legend tools">${keys}</p></section>`;
}
