import type { RunRecord } from '../../record/run.js';
import type { Turn } from '../../record/usage.js';
import { mean, sum } from '../../stats/basics.js';
import { compact } from '../../stats/wording.js';
import { type Content, markup as html, type Markup } from '../markup.js';

const [WIDTH, HEIGHT] = [600, 100];
const MOST_COLUMNS = 100;
/** A few columns are not stretched into slabs. */
const WIDEST_COLUMN = 150;

interface Column {
  /** One for each series, or null where nothing was reported. */
  values: number[] | null;
  marked?: boolean;
}

interface Chart {
  title: string;
  /** The class and the legend of each series, from the bottom up. */
  series: Record<string, string>;
  columns: Column[];
  ends: [string, string];
  top?: { value: number; label: string };
}

/** A long run is drawn with several turns to a column. */
function thinned(columns: Column[]): Column[] {
  const size = Math.ceil(columns.length / MOST_COLUMNS);
  return Array.from({ length: Math.ceil(columns.length / size) }, (_, index) => {
    const some = columns.slice(index * size, (index + 1) * size);
    const known = some.flatMap(({ values }) => (values ? [values] : []));
    const values = known[0]?.map((_, series) => mean(known.map((one) => one[series] ?? 0))) ?? null;
    return { values, marked: some.some(({ marked }) => marked) };
  });
}

function stackedBars({ title, series, ends, ...chart }: Chart): Markup {
  const columns = thinned(chart.columns);
  const highest = Math.max(1, ...columns.map(({ values }) => sum(values ?? [])));
  const top = chart.top ?? { value: highest, label: compact(highest) };
  const step = Math.min(WIDEST_COLUMN, WIDTH / columns.length);
  const heightOf = (values: number[]): number => Math.round((sum(values) / top.value) * HEIGHT);
  const bar = (index: number, from: number, to: number): string =>
    to > from
      ? `M${Math.round(index * step)} ${HEIGHT - from}V${HEIGHT - to}h${Math.round(step * 0.8)}v${to - from}z`
      : '';
  const layers = Object.entries(series).map(([kind, legend], level) => {
    const stacked = ({ values }: Column, index: number): string =>
      values ? bar(index, heightOf(values.slice(0, level)), heightOf(values.slice(0, level + 1))) : '';
    return { kind, legend, bars: columns.map(stacked) };
  });
  const backdrop = (kind: string, legend: string, fits: (column: Column) => unknown): typeof layers =>
    columns.some(fits)
      ? [{ kind, legend, bars: columns.map((one, index) => bar(index, 0, fits(one) ? HEIGHT : 0)) }]
      : [];
  const all = [
    ...backdrop('unknown', 'not reported', ({ values }) => !values),
    ...backdrop('rollover', 'context shrank', ({ marked }) => marked),
    ...layers,
  ];
  const legend = all.map(({ kind, legend }) => html`<span class="key ${kind}">${legend}</span>`);
  return html`<figure class="chart"><figcaption><b>${title}</b>${legend}</figcaption><span>${top.label}</span>
    <svg viewBox="0 0 ${Math.round(step * (columns.length - 0.2))} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="${title}, up to ${top.label}">
    ${all.map(({ kind, bars }) => html`<path class="${kind}" d="${bars}"/>`)}</svg>
    <p><span>${ends[0]}</span><span>${ends[1]}</span></p></figure>`;
}

export function turnCharts(turns: readonly Turn[]): Content {
  if (turns.length === 0) return undefined;
  const ends: Chart['ends'] = ['turn 1', `turn ${turns.length}`];
  const columns = (valuesOf: (input: number, turn: Turn) => Column['values']): Column[] =>
    turns.map((turn) => ({
      values: turn.input_tokens === null ? null : valuesOf(turn.input_tokens, turn),
      marked: turn.rollover,
    }));
  const tokens = stackedBars({
    title: 'Tokens per turn',
    series: { cached: 'cached input', fresh: 'other input', output: 'output' },
    columns: columns((input, turn) => {
      const cached = turn.cached_tokens ?? 0;
      return [cached, input - cached, turn.output_tokens ?? 0];
    }),
    ends,
  });
  const cache = stackedBars({
    title: 'Cache per turn',
    series: { cached: 'share of input' },
    columns: columns((input, { cached_tokens }) => (cached_tokens === null ? null : [cached_tokens / (input || 1)])),
    ends,
    top: { value: 1, label: '100%' },
  });
  return html`<div class="charts">${tokens}${cache}</div>`;
}

export function roundChart({ baseline, rounds }: RunRecord): Content {
  if (rounds.length < 2 || !rounds.some(({ tests }) => tests)) return undefined;
  return stackedBars({
    title: 'Tests per round',
    series: { passed: 'passed', failed: 'failed', unverified: 'skipped' },
    columns: [baseline, ...rounds.map(({ tests }) => tests)].map((counts) => ({
      values: counts && [counts.passed, counts.failed, counts.skipped],
    })),
    ends: ['before', `round ${rounds.length}`],
  });
}
