import type { RunRecord } from '../../record/run.js';
import type { Turn } from '../../record/usage.js';
import { mean, sum } from '../../stats/basics.js';
import { compact } from '../../stats/wording.js';
import { type Content, markup as html, type Markup, whole } from '../markup.js';

const [STEP, GAP, HEIGHT] = [5, 1, 99];
const MOST_COLUMNS = 100;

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

/** A shape in one colour, with a bar in some of the columns. */
interface Layer {
  kind: string;
  legend: string;
  path: string;
}

function layersOf(columns: Column[], series: Chart['series'], top: number): Layer[] {
  const layer = (kind: string, legend: string, span: (column: Column) => [number, number]): Layer => {
    const bars = columns.map((column, index) => {
      const [from = 0, to = 0] = span(column).map((value) => HEIGHT - Math.round((value / top) * HEIGHT));
      return to < from ? `M${index * STEP} ${from}V${to}h${STEP - GAP}V${from}z` : '';
    });
    return { kind, legend, path: bars.join('') };
  };
  const upTo = ({ values }: Column, level: number): number => sum(values?.slice(0, level) ?? []);
  return [
    layer('unknown', 'not reported', ({ values }) => [0, values ? 0 : top]),
    layer('rollover', 'context shrank', ({ marked }) => [0, marked ? top : 0]),
    ...Object.entries(series).map(([kind, legend], level) =>
      layer(kind, legend, (column) => [upTo(column, level), upTo(column, level + 1)]),
    ),
  ].filter(({ path }) => path !== '');
}

function stackedBars({ title, series, ends, ...chart }: Chart): Markup {
  const columns = thinned(chart.columns);
  const highest = Math.max(1, ...columns.map(({ values }) => sum(values ?? [])));
  const top = chart.top ?? { value: highest, label: compact(highest) };
  const layers = layersOf(columns, series, top.value);
  if (layers.length === 0) return html`<figure class="chart"><figcaption><b>${title}</b>none</figcaption></figure>`;
  const legend = layers.map(({ kind, legend }) => html`<span class="key ${kind}">${legend}</span>`);
  return html`<figure class="chart"><figcaption><b>${title}</b>${legend}</figcaption><span>${top.label}</span>
    <svg viewBox="0 0 ${columns.length * STEP - GAP} ${HEIGHT}" preserveAspectRatio="none"
    role="img" aria-label="${title}, up to ${top.label}">
    ${layers.map(({ kind, path }) => html`<path class="${kind}" d="${whole(path)}"/>`)}</svg>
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
