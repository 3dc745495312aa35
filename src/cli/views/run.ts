import { basename, dirname } from 'node:path';
import { listSome, plural, shellQuote, shortDigest } from '../../core/text.js';
import { formatDuration } from '../../core/units.js';
import type { Note } from '../../record/common.js';
import type { Provenance } from '../../record/provenance.js';
import type { Changes, Round, RunResult } from '../../record/run.js';
import { isStale } from '../../record/stale.js';
import type { TestCounts, Verification } from '../../record/tests.js';
import type { Usage } from '../../record/usage.js';
import { type Line, paint, type Span } from '../terminal.js';
import { field, fieldLabel, shortPath, verdictSpan } from './layout.js';
import { noteLines } from './notes.js';

const WEAKER: Record<Verification['strength'], string | undefined> = {
  'per-test': undefined,
  'per-file': ' (weaker: the required tests could not be listed)',
  'exit-code': ' (weaker: only the exit code decided)',
};

export function countsText({ passed, failed }: TestCounts): string {
  return `${passed}/${passed + failed}`;
}

function joined(...parts: (string | false | null | undefined | 0)[]): string {
  return parts.filter(Boolean).join(', ');
}

function usageText(usage: Usage): string {
  const number = (value: number): string => value.toLocaleString('en');
  const share =
    usage.input_tokens > 0 ? ` (${Math.round((100 * usage.cached_tokens) / usage.input_tokens)}% cached)` : '';
  const text = joined(
    plural(usage.requests, 'request'),
    plural(usage.tool_calls, 'tool call'),
    `${usage.lower_bound ? 'at least ' : ''}${number(usage.input_tokens)} tokens in${share}`,
    `${number(usage.output_tokens)} out`,
    usage.cost !== null && `cost ${usage.cost.toFixed(4)}`,
  );
  return usage.scripted ? `${text} (scripted)` : text;
}

export function stopText({ stop, exit_code }: Round): string {
  return stop === 'exited' ? `exited ${exit_code}` : stop;
}

export function roundText(round: Round): string {
  const { tests, regressions, usage } = round;
  return joined(
    stopText(round),
    tests && `${countsText(tests)} tests pass`,
    regressions.length && `${plural(regressions.length, 'regression')} (${listSome(regressions, 3)})`,
    usage && usageText(usage),
  );
}

export function testLines(verification: Verification, baseline: TestCounts | null): Line[] {
  const { counts, strength, exit_code, fixed, still_failing, newly_broken } = verification;
  const weaker = WEAKER[strength];
  const tally = joined(
    baseline && `${countsText(baseline)} before`,
    `${countsText(counts)} ${baseline ? 'after' : 'pass'}`,
    counts.skipped && `${counts.skipped} skipped`,
  );
  const headline = strength === 'exit-code' ? `${verification.outcome}, exit code ${exit_code ?? 'none'}` : tally;
  const names = (label: string, tests: string[]): Line[] => field(label, listSome(tests, 2));
  return [
    ...field('tests', headline, weaker && paint('yellow', weaker)),
    ...names('fixed', fixed),
    ...names('failing', still_failing),
    ...names('broken', newly_broken),
  ];
}

export function reasonLines(reasons: Note[]): Line[] {
  // The lines about the tests name those that failed.
  return reasons
    .filter(({ code }) => code !== 'tests_failed')
    .flatMap((reason) => noteLines(fieldLabel('because'), reason, ' '.repeat(11)));
}

function changesText({ added, modified, deleted }: Changes): string {
  const marked = [...modified, ...deleted.map((path) => `${path} (deleted)`), ...added.map((path) => `${path} (new)`)];
  return marked.length > 0 ? listSome(marked, 6) : 'nothing';
}

export function imageSpans(provenance: Provenance): Span[] {
  const { image, image_id, match, source_commit } = provenance;
  const name = `${image} (${shortDigest(image_id)}), `;
  if (isStale(provenance)) return [name, paint('red', 'STALE: not this source')];
  if (provenance.ready_image) return [name, 'a ready image with no source to match'];
  const commit = source_commit === 'unknown' ? '' : ` (${source_commit.replace(/^([\da-f]{12})[\da-f]+/, '$1')})`;
  return [name, `matches this source${commit} by ${match}`];
}

function nextCommands({ id, dir, verdict, changes }: RunResult): string {
  const usual = basename(dirname(dirname(dir))) === '.dogfood' && basename(dirname(dir)) === 'runs';
  const run = shellQuote(usual && basename(dir) === id ? id : shortPath(dir));
  const changed = Object.values(changes).some((paths) => paths.length > 0);
  const after = {
    incomplete: 'resume',
    error: 'show',
    tampered: 'show',
    failed: 'report',
    unverified: 'show',
    passed: 'report',
  };
  return [...(changed ? ['diff'] : []), after[verdict]].map((command) => `dogfood ${command} ${run}`).join('  |  ');
}

/** The short account of a run. */
export function runSummary(run: RunResult, { removed = false } = {}): Line[] {
  const { verdict, verification, usage, hosts = [] } = run;
  const last = run.rounds.at(-1);
  const rounds = run.rounds.length > 1 && `after ${run.rounds.length} rounds`;
  const hostsThat = (allowed: boolean): string =>
    listSome(hosts.filter((one) => one.allowed === allowed).map(({ host }) => host));
  return [
    [
      verdictSpan(verdict, verdict.toUpperCase()),
      `  ${run.fixture.name}, run ${run.id}, ${formatDuration(run.timings.total_ms)}`,
    ],
    ...reasonLines(run.reasons),
    ...(verification ? testLines(verification, run.baseline) : []),
    ...field('subject', last && joined(stopText(last), rounds)),
    ...field('changed', run.finished_at ? changesText(run.changes) : undefined),
    ...field('model', usage && usageText(usage)),
    ...field('reached', hostsThat(true)),
    ...field('refused', hostsThat(false)),
    ...field('image', ...imageSpans(run.provenance)),
    ...field('kept', removed ? 'nothing (--remove)' : shortPath(run.dir)),
    ...field('next', removed ? undefined : nextCommands(run)),
  ];
}
