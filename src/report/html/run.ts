import { listSome, plural } from '../../core/text.js';
import { formatSize } from '../../core/units.js';
import type { RunRecord } from '../../record/run.js';
import type { TestCounts } from '../../record/tests.js';
import { type TrialResult, taskLabel } from '../../record/trial.js';
import { marksOf } from '../../stats/caveats.js';
import * as say from '../../stats/wording.js';
import { type Content, markup as html, type Markup, whole } from '../markup.js';
import type { Excerpt, RunDetails } from '../model.js';
import { roundChart, turnCharts } from './charts.js';
import { diffMarkup } from './diff.js';
import { badge, facts, fold, notes, some, tags } from './parts.js';
import { isolationFold, provenanceFold, taskFold } from './run-facts.js';

const MOST_NAMES = 30;
/** A longer list starts folded, or it would push the rest of the run out of sight. */
const MOST_IN_VIEW = 10;

function names(title: string, all: readonly string[], open: boolean): Content {
  const list = some(all, MOST_NAMES, (name) => html`<code>${name}</code>`);
  return (
    all.length > 0 &&
    html`<div class="names">${fold(title, all.length, list, open && all.length <= MOST_IN_VIEW)}</div>`
  );
}

function testBar(label: string, counts: TestCounts | null): Markup {
  const { passed, failed, skipped } = counts ?? { passed: 0, failed: 0, skipped: 0 };
  return html`<span>${label}</span><svg viewBox="0 0 ${passed + failed + skipped || 1} 1"
    preserveAspectRatio="none" aria-hidden="true">
    <path class="passed" d="M0 0h${passed}v1H0z"/><path class="failed" d="M${passed} 0h${failed}v1H${passed}z"/></svg>
    <span>${say.testsOf(counts)}</span>`;
}

function testsFold(record: RunRecord): Content {
  const { baseline, tests, verification } = record;
  if (!baseline && !tests) return undefined;
  const bars =
    verification?.strength === 'exit-code'
      ? html`<p>Only the exit code decided: ${verification.exit_code ?? 'there was none'}.</p>`
      : html`<div class="bars">${testBar('Before', baseline)}${testBar('After', tests)}</div>`;
  const body = html`${bars}
    ${names('Newly broken', verification?.newly_broken ?? [], true)}
    ${names('Still failing', verification?.still_failing ?? [], true)}
    ${names('Fixed', verification?.fixed ?? [], false)}${roundChart(record)}`;
  return fold('Tests', verification && html`<code>${verification.command}</code>`, body, true);
}

function modelFold({ record: { usage }, turns }: RunDetails): Content {
  if (!usage) return undefined;
  const spent = [
    plural(usage.requests, 'request'),
    plural(usage.tool_calls, 'tool call'),
    `${say.tokensOf(usage)} tokens`,
    ...(usage.cost === null ? [] : [`cost ${say.costOf(usage)}`]),
  ];
  const { peak_context, rollovers, rewarm_tokens = 0, tool_mix = {} } = usage;
  const shrank = rollovers ? `; ${plural(rollovers, 'rollover')} re-warmed ${say.compact(rewarm_tokens)}` : '';
  const more = facts({
    Tools: listSome(
      Object.entries(tool_mix).map(([name, calls]) => `${name} ${calls}`),
      10,
    ),
    Context: peak_context ? `${say.compact(peak_context)} tokens at its peak${shrank}` : undefined,
  });
  return fold('Model', spent.join(', '), [turnCharts(turns), more], true);
}

function omission({ name, omitted }: Excerpt, which: string): Content {
  return (
    omitted > 0 && html`<p class="quiet">The ${which} ${formatSize(omitted)} is left out; see <code>${name}</code>.</p>`
  );
}

function changesFold({ record: { changes, tampered }, diff }: RunDetails): Markup {
  const kinds = Object.entries(changes).filter(([, paths]) => paths.length > 0);
  const counts = kinds.map(([kind, paths]) => `${paths.length} ${kind}`).join(', ');
  const listed = (!diff || diff.omitted > 0) && kinds.map(([kind, paths]) => names(kind, paths, false));
  const patch = diff && [diffMarkup(diff.text), omission(diff, 'last')];
  return fold('Changes', counts || 'none', [names('Protected, and changed', tampered, true), listed, patch], true);
}

function logFold(log: Excerpt): Markup {
  const body = html`${omission(log, 'first')}<pre class="log" tabindex="0">${whole(log.text)}</pre>`;
  return fold(html`Log <code>${log.name}</code>`, formatSize(Buffer.byteLength(log.text) + log.omitted), body);
}

function body(details: RunDetails): Content {
  const { record, logs } = details;
  const warnings = [...record.warnings, ...(record.verification?.warnings ?? [])];
  return [
    notes('reasons', record.reasons),
    notes('caveats', [...new Map(warnings.map((note) => [note.message, note])).values()]),
    testsFold(record),
    modelFold(details),
    changesFold(details),
    logs.map(logFold),
    taskFold(record),
    provenanceFold(record),
    isolationFold(record),
  ];
}

/** One run in full or, when its folder cannot be read, as much as its suite remembers. */
export function runMarkup(trial: TrialResult, context: string, details: RunDetails | string): Markup {
  const remembered = (why: string): Content => [
    notes('reasons', trial.reason ? [trial.reason] : []),
    notes('caveats', [{ code: 'no_details', message: why }]),
  ];
  return html`<header><h2>${badge(trial.verdict)} ${taskLabel(trial)}</h2>
    <p class="quiet">${context} · ${say.timeOf(trial.duration_ms)} ·
    <code>${trial.id}</code>${tags(marksOf([trial]))}</p></header>
    ${typeof details === 'string' ? remembered(details) : body(details)}`;
}
