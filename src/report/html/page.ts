import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { packageFile } from '../../core/files.js';
import { KIB, MIB } from '../../core/units.js';
import { VERSION } from '../../core/version.js';
import type { TrialResult } from '../../record/trial.js';
import { sum } from '../../stats/basics.js';
import { groundsOf } from '../../stats/wording.js';
import { type Content, markup as html, Markup } from '../markup.js';
import { buildLabel, leadOf, type ReadDetails, type Report } from '../model.js';
import { gridMarkup } from './grid.js';
import { figureCards, notes } from './parts.js';
import { runMarkup } from './run.js';

/** The logs and diffs of all runs share this much, however many there are. */
const TEXT_IN_ALL = 8 * MIB;
const TEXT_PER_RUN = 512 * KIB;

const NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'";

interface RunSection {
  trial: TrialResult;
  context: string;
}

function sectionsOf({ groups }: Report): RunSection[] {
  return groups.flatMap(({ side, runs, setAside }) => {
    const section = (trial: TrialResult, remark: string): RunSection => ({
      trial,
      context: `${side && `Build ${side} · `}Trial ${trial.repeat}${remark}`,
    });
    return [...runs.map((trial) => section(trial, '')), ...setAside.map((trial) => section(trial, ', set aside'))];
  });
}

/** What did not pass is what gets read, so it gets more room. */
function shareOf({ trial }: RunSection): number {
  return trial.verdict === 'passed' ? 1 : 4;
}

/**
 * With scripts on, a browser keeps the inside of <noscript> as plain text, so a thousand runs cost next to nothing until
 * the page's script shows one. With scripts off they are ordinary elements, and the grid's links still lead to them.
 */
function runsMarkup(sections: RunSection[], read: ReadDetails): Content {
  const bytesPerShare = TEXT_IN_ALL / sum(sections.map(shareOf));
  return sections.map((section, index) => {
    const details = read(section.trial, Math.min(TEXT_PER_RUN, Math.floor(bytesPerShare * shareOf(section))));
    const run = html`<article>${runMarkup(section.trial, section.context, details)}</article>`;
    return sections.length === 1 ? run : html`<noscript id="run-${index + 1}">${run}</noscript>\n`;
  });
}

function leadMarkup(report: Report): Markup {
  const { headline, figures } = leadOf(report);
  const builds = report.groups.map(({ side, builds }) =>
    builds.slice(0, 3).map((build) => html`<span>${side || 'Build'} <code>${buildLabel(build)}</code></span>`),
  );
  return html`<section class="lead"><h1 class="${report.comparison?.outcome}">${headline}</h1>
    ${report.comparison && html`<p>${groundsOf(report.comparison)}</p>`}<p class="builds quiet">${builds}</p>
    ${figureCards(figures)}${notes('caveats', report.caveats)}</section>`;
}

function asset(...names: string[]): { content: Markup; allowance: string } {
  // A browser hashes the text as it parsed it, which is without the CRs that a checkout may have added.
  const text = names.map((name) => readFileSync(packageFile(`assets/${name}`), 'utf8').replaceAll('\r', '')).join('');
  return { content: new Markup(text), allowance: `'sha256-${hash('sha256', text, 'base64')}'` };
}

/** One file that needs nothing else. Its policy lets it load nothing, and run only its own script. */
export function renderHtml(report: Report, read: ReadDetails): string {
  const [style, script] = [asset('report-page.css', 'report-grid.css', 'report-run.css'), asset('report.js')];
  const policy = `${NOTHING_ELSE}; style-src ${style.allowance}; script-src ${script.allowance}`;
  const sections = sectionsOf(report);
  const anchors = new Map(sections.map(({ trial }, index) => [trial, `run-${index + 1}`]));
  const alone = sections.length === 1;
  const overview = alone
    ? notes('caveats', report.caveats)
    : [leadMarkup(report), gridMarkup(report, (trial) => anchors.get(trial))];
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${leadOf(report).headline} · dogfood</title><style>${style.content}</style></head>
    <body class="${alone && 'alone'}"><header class="top"><b>dogfood</b><code>${report.title}</code>
    <button id="theme" class="tools" type="button">Light or dark</button></header>
    <main>${overview}<section id="run" aria-label="The chosen run" tabindex="-1">
    <div id="shown"></div>${runsMarkup(sections, read)}</section></main>
    <footer class="quiet">Made by dogfood ${VERSION} from the records.
    <code>dogfood audit</code> checks that they are unchanged.</footer>
    <script type="module">${script.content}</script></body></html>\n`.source;
}
