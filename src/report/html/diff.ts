import { type Content, markup as html, type Markup } from '../markup.js';

interface Line {
  kind: 'add' | 'del' | 'same' | 'note';
  /** In the new file, or for a deleted line in the old. */
  number?: number;
  text: string;
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const WORTH_SHOWING = /^(new file|deleted file|old mode|new mode|rename |Binary files|GIT binary patch)/;

function hunkLines(hunk: string): Line[] {
  const [head = '', ...body] = hunk.split('\n');
  let [before = 0, after = 0] = HUNK.exec(head)?.slice(1).map(Number) ?? [];
  const lineOf = (line: string): Line => {
    const text = line.slice(1);
    if (line.startsWith('+')) return { kind: 'add', number: after++, text };
    if (line.startsWith('-')) return { kind: 'del', number: before++, text };
    if (!line.startsWith(' ')) return { kind: 'note', text: line };
    before++;
    return { kind: 'same', number: after++, text };
  };
  return [{ kind: 'note', text: head }, ...body.filter((line) => line !== '').map(lineOf)];
}

/** `diff --git a/NAME b/NAME` holds the name twice, and the name may hold anything. */
function nameIn(header: string): string {
  const both = header.replace(/^diff --git /, '');
  return both.slice(Math.ceil(both.length / 2)).replace(/^("?)b\//, '$1');
}

function lineMarkup({ kind, number, text }: Line): Markup {
  const element = { add: 'ins', del: 'del', same: 'span', note: 'i' }[kind];
  return html`<${element} data-n="${number}">${text}</${element}>`;
}

function fileMarkup(patch: string): Markup {
  const [preamble = '', ...hunks] = patch.split(/\n(?=@@ )/);
  const [header = '', ...extended] = preamble.split('\n');
  const remarks = extended.filter((line) => WORTH_SHOWING.test(line)).map((text): Line => ({ kind: 'note', text }));
  const lines = [...remarks, ...hunks.flatMap(hunkLines)];
  const count = (kind: Line['kind']): number => lines.filter((line) => line.kind === kind).length;
  return html`<div class="file"><h4><code>${nameIn(header)}</code><span class="count passed">+${count('add')}</span>
    <span class="count failed">−${count('del')}</span></h4>
    <pre class="diff" tabindex="0">${lines.map(lineMarkup)}</pre></div>`;
}

/** A git patch, which may be cut short, file by file. */
export function diffMarkup(patch: string): Content {
  return patch.split(/\n(?=diff --git )/).map(fileMarkup);
}
