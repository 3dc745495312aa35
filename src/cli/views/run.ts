import { listSome, plural, shortDigest } from '../../core/text.js';
import { formatDuration } from '../../core/units.js';
import type { Note } from '../../record/common.js';
import { rewardsText } from '../../record/grader.js';
import type { Provenance } from '../../record/provenance.js';
import type { Round, RunResult } from '../../record/run.js';
import { isStale } from '../../record/stale.js';
import type { TestCounts, Verification } from '../../record/tests.js';
import type { Usage } from '../../record/usage.js';
import { testsNotRun } from '../../report/failed-tests.js';
import { badEnding } from '../../report/read/last-output.js';
import { type Line, paint, type Span } from '../terminal.js';
import { type Depth, failedTestLines, lastOutputLines } from './failures.js';
import { field, fieldLabel, INDENT, runArgument, shortPath, verdictSpan } from './layout.js';
import { noteLines } from './notes.js';

const WEAKER: Record<Verification['strength'], string | undefined> = {
  'per-test': undefined,
  'per-file': ' (weaker: the required tests could not be listed)',
  'exit-code': ' (weaker: only the exit code decided)',
  reward: ' (weaker: only the reward decided)',
};

const BRIEF: Depth = { tests: 3, lines: 4 };
const NAMES_ONLY: Depth = { tests: 0, lines: 0 };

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
    tests && (!round.rewards || tests.passed + tests.failed > 0) && `${countsText(tests)} tests pass`,
    rewardsText(round.rewards),
    regressions.length && `${plural(regressions.length, 'regression')} (${listSome(regressions, 3)})`,
    usage && usageText(usage),
  );
}

export function testLines(verification: Verification, baseline: TestCounts | null, depth = BRIEF): Line[] {
  const { counts, strength, exit_code, fixed } = verification;
  const notRun = testsNotRun(verification);
  const weaker = WEAKER[strength];
  const tally = joined(
    baseline && `${countsText(baseline)} before`,
    `${countsText(counts)} ${baseline ? 'after' : 'pass'}`,
    counts.skipped && `${counts.skipped} skipped`,
    notRun && `${notRun} did not run`,
  );
  const uncounted = strength === 'reward' ? verification.outcome : tally;
  const headline = strength === 'exit-code' ? `${verification.outcome}, exit code ${exit_code ?? 'none'}` : uncounted;
  return [
    ...field('tests', headline, weaker && paint('yellow', weaker)),
    ...field('rewards', rewardsText(verification.rewards)),
    ...field('fixed', listSome(fixed, 2)),
    ...failedTestLines(verification, depth),
  ];
}

export function reasonLines(reasons: Note[]): Line[] {
  // The lines about the tests name those that failed.
  return reasons
    .filter(({ code }) => code !== 'tests_failed')
    .flatMap((reason) => noteLines(fieldLabel('because'), reason, INDENT));
}

function workIn({ changes, ignored }: RunResult): string[] {
  const apart = new Set(ignored);
  const marked = (paths: string[], mark: string): string[] =>
    paths.flatMap((path) => (apart.has(path) ? [] : path + mark));
  return [
    ...marked(changes.modified, ''),
    ...marked(changes.deleted, ' (deleted)'),
    ...marked(changes.added, ' (new)'),
  ];
}

function changeSpans(run: RunResult): Span[] {
  const apart = run.ignored?.length
    ? [paint('dim', ` (apart from ${plural(run.ignored.length, 'ignored file')})`)]
    : [];
  return [listSome(workIn(run), 6) || 'nothing', ...apart];
}

export function imageSpans(provenance: Provenance): Span[] {
  const { image, image_id, match, source_commit } = provenance;
  const name = `${image} (${shortDigest(image_id)}), `;
  if (isStale(provenance)) return [name, paint('red', 'STALE: not this source')];
  if (provenance.ready_image) return [name, 'a ready image with no source to match'];
  const commit = source_commit === 'unknown' ? '' : ` (${source_commit.replace(/^([\da-f]{12})[\da-f]+/, '$1')})`;
  return [name, `matches this source${commit} by ${match}`];
}

/** The commands that say more about this outcome, the most useful first. */
function nextLines(run: RunResult): Line[] {
  const { verdict, verification, usage } = run;
  const id = runArgument(run);
  const amiss = verdict !== 'passed' && verdict !== 'unverified';
  const stopped = badEnding(run) !== undefined;
  const testsFailed = verification !== null && verification.outcome !== 'passed' && !stopped;
  const commands: [unknown, string, string][] = [
    [stopped, `logs ${id}`, 'all that the subject printed'],
    [testsFailed, `logs ${id} --tests`, 'all that the tests printed'],
    [amiss && usage?.requests, `transcript ${id}`, 'what the model and its tools said'],
    [workIn(run).length, `diff ${id}`, 'what the subject changed'],
    [testsFailed, `shell ${id}`, 'run the tests yourself, on a copy'],
    [verdict === 'incomplete', `resume ${id}`, 'go on from there'],
    [true, `report ${id}`, 'all of it, on one page'],
  ];
  const chosen = commands.filter(([fits]) => fits);
  const width = Math.max(...chosen.map(([, command]) => command.length));
  return chosen.flatMap(([, command, gives], index) =>
    field(index === 0 ? 'next' : '', `dogfood ${command.padEnd(width)}`, paint('dim', `  # ${gives}`)),
  );
}

/** The short account of a run. */
export function runSummary(run: RunResult, { removed = false, depth = BRIEF } = {}): Line[] {
  const { verdict, verification, usage, environment, hosts = [] } = run;
  const last = run.rounds.at(-1);
  const rounds = run.rounds.length > 1 && `after ${run.rounds.length} rounds`;
  const hostsThat = (allowed: boolean): string =>
    listSome(hosts.filter((one) => one.allowed === allowed).map(({ host }) => host));
  return [
    [
      verdictSpan(verdict, verdict.toUpperCase()),
      `  ${run.fixture.name}, run ${run.id}, ${formatDuration(run.timings.total_ms)}`,
    ],
    ...field('weaker', environment?.user === 'root' ? paint('yellow', 'the subject was root') : undefined),
    ...reasonLines(run.reasons),
    ...lastOutputLines(run),
    // After a crash, what the tests say is seldom the cause.
    ...(verification ? testLines(verification, run.baseline, badEnding(run) ? NAMES_ONLY : depth) : []),
    ...field('subject', last && joined(stopText(last), rounds)),
    ...(run.finished_at ? field('changed', ...changeSpans(run)) : []),
    ...field('model', usage && usageText(usage)),
    ...field('reached', hostsThat(true)),
    ...field('refused', hostsThat(false)),
    ...field('image', ...imageSpans(run.provenance)),
    ...field(
      'ran in',
      environment && `${environment.image} (${shortDigest(environment.image_id)}), at ${environment.workdir}`,
    ),
    ...field('kept', removed ? 'nothing (--remove)' : shortPath(run.dir)),
    ...(removed ? [] : nextLines(run)),
  ];
}
