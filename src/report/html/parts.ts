import type { Note, Verdict } from '../../record/common.js';
import type { Figure } from '../../stats/wording.js';
import { type Content, markup as html, type Markup } from '../markup.js';

/** A list, of which a long one shows only the start. */
export function some<T>(items: readonly T[], most: number, render: (item: T) => Content): Markup {
  const rest = items.length - most;
  const shown = items.slice(0, most).map((item) => html`<li>${render(item)}</li>`);
  return html`<ul>${shown}${rest > 0 && html`<li class="quiet">and ${rest} more</li>`}</ul>`;
}

export function badge(verdict: Verdict): Markup {
  return html`<span class="badge ${verdict}">${verdict}</span>`;
}

export function tags(marks: readonly string[]): Content {
  return marks.map((mark) => html` <span class="tag">${mark}</span>`);
}

export function notes(kind: 'caveats' | 'reasons', all: readonly Note[]): Content {
  const item = ({ message, hint }: Note): Markup => html`${message}${hint && html`<small>${hint}</small>`}`;
  return all.length > 0 && html`<div class="${kind}">${some(all, 20, item)}</div>`;
}

export function figureCards(figures: readonly Figure[]): Markup {
  const card = ({ label, value, detail }: Figure): Markup =>
    html`<div><dt>${label}</dt><dd><b>${value}</b><small>${detail}</small></dd></div>`;
  return html`<dl class="figures">${figures.map(card)}</dl>`;
}

/** A table of names and values, less the empty ones. */
export function facts(all: Record<string, Content>): Markup {
  const rows = Object.entries(all).map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`);
  return html`<dl class="facts">${rows}</dl>`;
}

export function fold(title: Content, aside: Content, body: Content, open = false): Markup {
  return html`<details${open && ' open'}><summary>${title} <span class="quiet">${aside}</span></summary>${body}</details>`;
}
