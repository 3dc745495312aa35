import { listSome, plural } from '../core/text/format.js';
import { formatDuration } from '../core/text/units.js';
import type { Spending } from '../record/suite/paid.js';
import type { Broken, Comparison, FlipTest, Mean, Shift, SideFigures, Standing } from '../record/suite/summary.js';
import { type TaskId, taskKey, taskLabel } from '../record/suite/trial.js';
import { groupBy } from './basics.js';
import { compact, type Figure, fraction, money, NO_FIGURE, percent, signed } from './wording.js';

// A comparison in words, so that the terminal, the page, Markdown and JUnit all say the same.

/** Marks others' text, such as the fixtures' names. */
type Quote = (names: string) => string;

const asIs: Quote = (names) => names;

function nameOf({ side }: Comparison): string {
  return side.toUpperCase();
}

export function outcomeOf(comparison: Comparison): string {
  const { outcome, errors, margin } = comparison;
  const name = nameOf(comparison);
  const found = {
    worse: `${name} is worse than A`,
    better: `${name} is better than A`,
    not_worse: `${name} is not worse than A, within ${plural(margin, 'point')}`,
    inconclusive: `Inconclusive: ${name} is neither cleared nor shown to be worse`,
  }[outcome];
  return errors.a + errors.b > 0
    ? `${found}, with ${plural(errors.a, 'error')} in A and ${errors.b} in ${name}`
    : found;
}

/** What would decide an inconclusive comparison. */
function nextStepOf({ unsettled, confirmation, stored_limit }: Comparison): string {
  const looksBroken = unsettled.length > 0;
  if (looksBroken && !confirmation) return 'To follow up what looks broken, use --confirm.';
  if (stored_limit) {
    const names = stored_limit.sides.map((letter) => letter.toUpperCase()).join(' and ');
    const limit = `${names} ${stored_limit.sides.length > 1 ? 'have' : 'has'} only ${plural(stored_limit.repeat, 'repeat')}.`;
    const others = looksBroken ? '' : ' Or add fixtures, or raise --margin.';
    return `${limit} To decide, store ${names} again with a higher --repeat, and compare with that many.${others}`;
  }
  return looksBroken
    ? 'To decide, give both sides more trials with --repeat.'
    : 'To decide, add fixtures, or raise --repeat or --margin.';
}

function adviceOf(comparison: Comparison, quote: Quote): string {
  const { outcome, gate, broken, unsettled, same_requests, pairs } = comparison;
  const name = nameOf(comparison);
  if (outcome === 'worse')
    return `Hold ${name} back, and look at ${broken.length > 0 ? 'what it broke' : 'the fixtures that it lost'}.`;
  if (gate.verdict === 'error')
    return `Hold ${name} back until the comparison has sound results: ${quote(gate.reason.message)}.`;
  if (outcome !== 'inconclusive')
    return `${name} is cleared${same_requests ? ': it made the same requests as A' : ''}.`;
  const same = `${name} made the same requests as A, but ${plural(pairs, 'pair')} of trials cannot clear it. `;
  return (same_requests && unsettled.length === 0 ? same : '') + nextStepOf(comparison);
}

function ratesOf(comparison: Comparison): string {
  const { sides, pairs, fixtures, tasks } = comparison;
  const rates = `A passed ${percent(sides.a.pass_rate.mean)} and ${nameOf(comparison)} ${percent(sides.b.pass_rate.mean)}`;
  const some = fixtures.length < tasks ? `${fixtures.length} of ` : '';
  const apart = fixtures.reduce((all, { b }) => all + b.trials, 0) > pairs ? ', apart from follow-ups' : '';
  return `${rates}, in ${plural(pairs, 'pair')} of trials on ${some}${plural(tasks, 'fixture')}${apart}.`;
}

/** A sentence for each kind of finding about single fixtures. */
function findingsOf(comparison: Comparison, quote: Quote): string[] {
  const { broken, mended, unsettled, fixtures, confirmation, outcome } = comparison;
  const name = nameOf(comparison);
  // The scores of the table of fixtures come first, and then those with follow-ups, if they differ.
  const scores = groupBy([...fixtures, ...(confirmation?.fixtures ?? [])], taskKey);
  const scored = (task: TaskId): string => {
    const texts = new Set(scores.get(taskKey(task))?.map(({ a, b }) => `${fraction(a)} to ${fraction(b)}`));
    return texts.size > 0 ? `${taskLabel(task)} (${[...texts].join('; in all, ')})` : taskLabel(task);
  };
  const by = (...kinds: Broken['evidence'][]): TaskId[] => broken.filter(({ evidence }) => kinds.includes(evidence));
  const lost = fixtures.filter(({ difference }) => difference < 0).sort((a, b) => a.difference - b.difference);
  const sentences: [string, string[]][] = [
    [
      `Only ${name} has errors, which a retry does not mend and which count as its failures, on`,
      by('errors').map(taskLabel),
    ],
    [`With the same replies, A passes and ${name} does not on`, by('replay').map(taskLabel)],
    [`${name} broke`, by('trials', 'fresh_trials').map(scored)],
    [`${name} lost on`, outcome === 'worse' && broken.length === 0 ? lost.map(scored) : []],
    [`${name} mended`, mended.map(scored)],
    [`Too few trials to tell whether ${name} broke`, outcome === 'worse' ? [] : unsettled.map(scored)],
  ];
  return sentences.flatMap(([words, names]) => (names.length > 0 ? `${words} ${quote(listSome(names))}.` : []));
}

/** `98 trials, 1.2M tokens, cost 3.40` */
export function paidText({ trials, tokens, cost }: Spending['paid']): string {
  const parts = [plural(trials, 'trial'), tokens > 0 && `${compact(tokens)} tokens`, cost && `cost ${money(cost)}`];
  return parts.filter(Boolean).join(', ');
}

/** `60% of the way to not worse, following up 1` */
export function standingText({ outcome, worse, not_worse, following }: Standing): string {
  if (outcome !== 'inconclusive') return `is ${outcome.replace('_', ' ')}`;
  const [share, goal] = worse > not_worse ? [worse, 'worse'] : [not_worse, 'not worse'];
  // Only a decision is the whole way.
  const way = `${Math.min(99, Math.floor(share * 100))}% of the way to ${goal}`;
  return following.length > 0 ? `${way}, following up ${following.length}` : way;
}

function spendingText({ paid, full_trials }: Spending): string {
  const beyond = paid.trials > full_trials ? ', without follow-ups and retries' : '';
  return `Paid for ${paidText(paid)}. The full design has ${plural(full_trials, 'trial')}${beyond}.`;
}

/** The sentences under the headline: what to do, what broke, both rates, and what was paid. */
export function leadLines(comparison: Comparison, spending?: Spending, quote = asIs): string[] {
  const paid = spending ? [spendingText(spending)] : [];
  return [adviceOf(comparison, quote), ...findingsOf(comparison, quote), ratesOf(comparison), ...paid];
}

function pValue(p: number): string {
  return p < 0.001 ? 'p < 0.001' : `p = ${Number(p.toPrecision(2))}`;
}

/** Which test decided, and how far its claim reaches. */
export function groundsOf({ test, tasks, stopped_early }: Comparison): string {
  const these = tasks === 1 ? 'this fixture' : `these ${tasks} fixtures`;
  if (test === 'exact-replay') return `Both builds got the same replies, so they are compared exactly on ${these}.`;
  const when = stopped_early ? ' The test stopped as soon as it had decided.' : '';
  return `The result holds for ${these}, and says nothing of other tasks.${when}`;
}

/** Clearing is a one-sided claim. Where the two-sided interval would seem to deny it, the claim takes its place. */
function boundsOf({ test, outcome, margin, broken, interval: [low, high] }: Comparison): string {
  if (test === 'exact-replay') return 'exact';
  const isCleared = outcome === 'not_worse' || outcome === 'better';
  if (isCleared && low * 100 <= -margin) return `above -${margin}, with 95% confidence`;
  const aside =
    outcome === 'worse' && high >= 0 && broken.length > 0 ? '; a broken fixture decided, not this mean' : '';
  return `95% interval ${signed(low)} to ${signed(high)}${aside}`;
}

export function comparisonFigures(comparison: Comparison): Figure[] {
  const { tasks, difference, time_ms, tokens, cost, caveats } = comparison;
  const has = (code: string): boolean => caveats.some((caveat) => caveat.code === code);
  const metered = (format: (amount: number) => string) => (amount: number) =>
    `${has('lower_bound') ? '≥' : ''}${format(amount)}`;
  const figure = (label: string, shift: Shift | null, format: (amount: number) => string, mark = ''): Figure[] => {
    if (!shift) return [];
    const value = shift.change === null ? NO_FIGURE : `${signed(shift.change)}%`;
    const where = shift.tasks < tasks ? `, on ${shift.tasks} of ${tasks} fixtures` : '';
    return [{ label, value, detail: `${format(shift.a)} → ${format(shift.b)} a trial${mark}${where}` }];
  };
  const source = has('replayed') ? ', replayed' : has('scripted') ? ', scripted' : '';
  return [
    { label: 'Pass rate', value: `${signed(difference)} points`, detail: boundsOf(comparison) },
    ...figure('Time', time_ms, formatDuration),
    ...figure('Tokens', tokens, metered(compact), source),
    ...figure('Cost', cost, metered(money), source),
  ];
}

const COLUMNS: readonly [string, keyof SideFigures, (amount: number) => string][] = [
  ['Pass rate', 'pass_rate', percent],
  ['Time', 'time_ms', formatDuration],
  ['Tokens', 'tokens', compact],
  ['Cost', 'cost', money],
];

/** It says so if it rests on other trials than those `inRow`. */
function meanText(figure: Mean | null, format: (amount: number) => string, inRow: number): string {
  if (!figure) return NO_FIGURE;
  const { mean, interval, trials = inRow } = figure;
  const range = interval ? ` (${format(interval[0])} to ${format(interval[1])})` : '';
  return format(mean) + range + (trials === inRow ? '' : ` in ${plural(trials, 'trial')}`);
}

export const SIDES_LEGEND =
  'Means for a trial, with 95% intervals. Only those of the pass rate allow for stopping early.';

/** A table of the sides, with its header first. A's row is from the comparison with the most pairs. */
export function sideRows(comparisons: readonly Comparison[]): string[][] {
  const fullest = comparisons.reduce((most, one) => (one.pairs > most.pairs ? one : most));
  const sides = [
    { name: 'A', figures: fullest.sides.a, pairs: fullest.pairs, outcome: '' },
    ...comparisons.map((one) => ({ ...one, name: nameOf(one), figures: one.sides.b })),
  ];
  const columns = COLUMNS.filter(([, key]) => sides.some(({ figures }) => figures[key]));
  return [
    ['Side', 'Trials', ...columns.map(([label]) => label), 'Outcome'],
    ...sides.map(({ name, figures, pairs, outcome }) => [
      name,
      String(pairs),
      ...columns.map(([, key, format]) => meanText(figures[key], format, pairs)),
      outcome.replace('_', ' '),
    ]),
  ];
}

/** `confirmed worse, p = 0.0011` */
export function flipOutcomeOf({ outcome, p_value }: FlipTest): string {
  if (outcome === 'worse' || outcome === 'better') return `confirmed ${outcome}, ${pValue(p_value)}`;
  return outcome.replace('_', ' ');
}
