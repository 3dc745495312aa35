import { listSome, plural } from '../core/text/format.js';
import { formatDuration } from '../core/text/units.js';
import type { Usage } from '../record/model/usage.js';
import type { RecordedAssertions } from '../record/run/assertions.js';
import type { Rewards } from '../record/run/grader.js';
import type { TestCounts } from '../record/run/tests.js';
import type { Broken, Comparison, FlipTest, Gate, Interval, Shift, Summary, Tally } from '../record/suite/summary.js';
import { taskLabel } from '../record/suite/trial.js';
import { flipsToConfirm } from './confirm.js';
import { SIGNIFICANCE } from './decide.js';
import type { Score } from './intervals.js';

// Figures in words, so that the terminal, the page and Markdown all say the same.

export const NO_FIGURE = '–';

/** Only none is 0% and only all is 100%. */
export function percent(rate: number | null): string {
  if (rate === null) return NO_FIGURE;
  const whole = Math.round(rate * 100);
  if (whole === 100 && rate < 1) return `${Math.floor(rate * 1000) / 10}%`;
  return whole === 0 && rate > 0 ? `${Math.ceil(rate * 1000) / 10}%` : `${whole}%`;
}

export function range(interval: Interval | null): string {
  return interval ? `${percent(interval[0])} to ${percent(interval[1])}` : NO_FIGURE;
}

/** A share in hundredths, with its sign. */
export function signed(share: number): string {
  const size = Math.round(Math.abs(share) * 100);
  return size === 0 ? '0' : `${share > 0 ? '+' : '-'}${size}`;
}

export function fraction({ passed, trials }: Score): string {
  return `${passed}/${trials}`;
}

/** `950`, `12.3k`, `4.56M` */
export function compact(amount: number): string {
  const rounded = Number(Math.round(amount).toPrecision(3));
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, rounded)) / 3));
  return `${rounded / 1000 ** power}${['', 'k', 'M', 'B'][power]}`;
}

/** Prices come in the user's own currency, so a cost has no sign. */
function money(amount: number): string {
  return amount === 0 || amount >= 0.1 ? amount.toFixed(2) : amount.toPrecision(2);
}

export function timeOf(ms: number | null): string {
  return ms === null ? NO_FIGURE : formatDuration(ms);
}

export function tokensOf(usage: Usage | null | undefined): string {
  return usage ? `${usage.lower_bound ? '≥' : ''}${compact(usage.input_tokens + usage.output_tokens)}` : NO_FIGURE;
}

export function costOf(usage: Usage | null | undefined): string {
  return usage && usage.cost !== null ? `${usage.lower_bound ? '≥' : ''}${money(usage.cost)}` : NO_FIGURE;
}

export function testsOf(counts: TestCounts | null, notRun = 0): string {
  if (!counts) return 'not run';
  const { passed, failed, skipped } = counts;
  if (passed + failed + skipped + notRun === 0) return 'not counted';
  const rest = `${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
  if (notRun === 0) return `${passed} passed, ${rest}`;
  return `${passed} of ${passed + failed + notRun} passed, ${rest}, ${notRun} did not run`;
}

/** `reward 1`, or `right 1, quick 0.5` */
export function rewardsText(rewards: Rewards = {}): string {
  return Object.entries(rewards)
    .map(([name, value]) => `${name} ${value}`)
    .join(', ');
}

/** `2 failed, 1 error` */
export function othersOf({ verdicts }: Tally): string {
  const others = Object.entries(verdicts).filter(([verdict, count]) => verdict !== 'passed' && count > 0);
  return others
    .map(([verdict, count]) => (verdict === 'error' ? plural(count, 'error') : `${count} ${verdict}`))
    .join(', ');
}

export function headlineOf({ passed, trials, errors }: Tally): string {
  const rate = trials === 0 ? 'No trial has a verdict' : `${passed} of ${plural(trials + errors, 'trial')} passed`;
  return errors > 0 ? `${rate}, ${plural(errors, 'error')}` : rate;
}

/** `met: the minimum is 80%` */
export function gateText({ verdict, reason }: Gate): string {
  return `${verdict === 'passed' ? 'met' : 'not met'}: ${reason.message}`;
}

export interface Figure {
  label: string;
  value: string;
  detail: string;
}

/** Where figures come from, if not from a real model. A replay costs nothing, so one with a cost has turned live. */
export function sourceOf({ replayed, scripted, cost }: Usage): string | undefined {
  if (replayed) return cost ? 'partly replayed' : 'replayed';
  return scripted ? 'scripted' : undefined;
}

function usageFigures(usage: Usage | null): Figure[] {
  if (!usage) return [];
  const source = sourceOf(usage) ? `, ${sourceOf(usage)}` : '';
  const cached = usage.input_tokens > 0 ? `${percent(usage.cached_tokens / usage.input_tokens)} of input cached` : '';
  const tokens = { label: 'Tokens', value: tokensOf(usage), detail: (cached || 'no input') + source };
  const cost = { label: 'Cost', value: costOf(usage), detail: plural(usage.requests, 'request') + source };
  const { models = [] } = usage;
  const named = {
    label: 'Model',
    value: listSome(models, 3),
    detail: `as the replies name ${models.length > 1 ? 'them' : 'it'}${source}`,
  };
  return [tokens, ...(usage.cost === null ? [] : [cost]), ...(models.length > 0 ? [named] : [])];
}

function rateFigure({ pass_rate, interval, passed, trials, errors }: Tally): Figure {
  const [label, detail] = ['Pass rate', `95% interval ${range(interval)}`];
  if (errors === 0) return { label, value: percent(pass_rate), detail };
  const atWorst = `${percent(passed / (trials + errors))} if errors count as failures`;
  return { label, value: `${percent(pass_rate)}, ${plural(errors, 'error')}`, detail: `${atWorst}; ${detail}` };
}

export function summaryFigures(summary: Summary): Figure[] {
  const k = Object.keys(summary.pass_at_k).at(-1) ?? '1';
  const tries = [
    { label: `pass@${k}`, value: percent(summary.pass_at_k[k] ?? null), detail: `at least one of ${k} tries passes` },
    { label: `pass^${k}`, value: percent(summary.pass_hat_k[k] ?? null), detail: `all of ${k} tries pass` },
  ];
  return [
    rateFigure(summary),
    ...(k === '1' ? [] : tries),
    {
      label: 'Time',
      value: timeOf(summary.median_ms),
      detail: `the subject's own: median; ${timeOf(summary.total_ms)} in all`,
    },
    ...usageFigures(summary.usage),
  ];
}

export function comparisonFigures(comparison: Comparison): Figure[] {
  const { test, difference, interval, time_ms, tokens, cost, caveats } = comparison;
  const has = (code: string): boolean => caveats.some((caveat) => caveat.code === code);
  const metered = (format: (amount: number) => string) => (amount: number) =>
    `${has('lower_bound') ? '≥' : ''}${format(amount)}`;
  const figure = (label: string, shift: Shift | null, format: (amount: number) => string, mark = ''): Figure[] => {
    if (!shift) return [];
    const value = shift.change === null ? NO_FIGURE : `${signed(shift.change)}%`;
    return [{ label, value, detail: `${format(shift.a)} → ${format(shift.b)} a trial${mark}` }];
  };
  const source = has('replayed') ? ', replayed' : has('scripted') ? ', scripted' : '';
  const bounds = test === 'exact-replay' ? 'exact' : `95% interval ${signed(interval[0])} to ${signed(interval[1])}`;
  return [
    { label: 'Pass rate', value: `${signed(difference)} points`, detail: bounds },
    ...figure('Time', time_ms, formatDuration),
    ...figure('Tokens', tokens, metered(compact), source),
    ...figure('Cost', cost, metered(money), source),
  ];
}

export function outcomeOf({ outcome, errors: { a, b } }: Comparison): string {
  const found = outcome === 'inconclusive' ? 'Inconclusive: B is not shown to differ from A' : `B is ${outcome} than A`;
  return a + b > 0 ? `${found}, with ${plural(a, 'error')} in A and ${b} in B` : found;
}

function pValue(p: number): string {
  return p < 0.001 ? 'p < 0.001' : `p = ${Number(p.toPrecision(2))}`;
}

/** Which test came first, and how far its claim reaches. */
function firstGrounds({ test, p_value, trials_p_value, fixtures, outcome }: Comparison): string {
  const count = new Set(fixtures.map(({ fixture }) => fixture)).size;
  const these = count === 1 ? 'this fixture' : `these ${count} fixtures`;
  if (test === 'exact-replay') return `Both builds got the same replies, so they are compared exactly on ${these}.`;
  if (test === 'exact-trials')
    return `Exact test of the trials, ${pValue(p_value)}. The result holds for ${these} only.`;
  const grounds = `Paired test over ${count} fixtures, ${pValue(p_value)}.`;
  if (outcome !== 'inconclusive' || trials_p_value > SIGNIFICANCE) return grounds;
  return `${grounds} On ${these} alone the trials do differ (${pValue(trials_p_value)}), but too few moved to say more.`;
}

const BROKEN_GROUNDS: Partial<Record<Broken['evidence'], string>> = {
  errors: 'Only B has errors, which a retry does not mend and which count as its failures, on',
  replay: 'With the same replies, A passes and B does not on',
  trials: 'The trials show that B broke',
};

function brokenGrounds({ broken }: Comparison, quote: (names: string) => string): string[] {
  return Object.entries(BROKEN_GROUNDS).flatMap(([evidence, words]) => {
    const names = broken.filter((task) => task.evidence === evidence).map(taskLabel);
    return names.length > 0 ? `${words} ${quote(listSome(names))}.` : [];
  });
}

/** `quote` marks the fixtures' names, which are others' text. */
export function groundsOf(comparison: Comparison, quote = (names: string): string => names): string {
  const first = [...brokenGrounds(comparison, quote), firstGrounds(comparison)].join(' ');
  const { confirmation, caveats } = comparison;
  const flips = (confirmation?.fixtures ?? flipsToConfirm(comparison)).length;
  // A replay has no fresh trials to confirm a flip with.
  if (flips === 0 || caveats.some(({ code }) => code === 'replayed')) return first;
  const flipped = plural(flips, 'flipped fixture');
  if (!confirmation) return `${first} With --confirm, compare tests ${flipped} on fresh trials.`;
  const confirmed = confirmation.fixtures.filter(({ outcome }) => outcome === 'worse' || outcome === 'better');
  return `Fresh trials confirmed ${confirmed.length} of ${flipped}. The rates and their interval are of the first trials alone. ${first}`;
}

/** `confirmed worse, p = 0.0011` */
export function flipOutcomeOf({ outcome, p_value }: FlipTest): string {
  if (outcome === 'worse' || outcome === 'better') return `confirmed ${outcome}, ${pValue(p_value)}`;
  return outcome.replace('_', ' ');
}

/** `tests passed, stdout failed` */
export function assertionsText(assertions: RecordedAssertions): string {
  return assertions.map(({ name, outcome }) => `${name} ${outcome}`).join(', ');
}
