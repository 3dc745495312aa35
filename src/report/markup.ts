import { printableLines } from '../core/text/format.js';
import { clip } from './model.js';

/** No field of a stranger's record may swell a report. Logs and diffs are cut to size when they are read. */
const LONGEST_TEXT = 2000;

/** HTML or XML in which all text is already escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** Text of any length. Characters that XML forbids, or that would reorder the page, are spelt out. */
export function whole(text: string): Markup {
  return new Markup(printableLines(text).replace(/[&<>"\ufffe\uffff]/g, (found) => ENTITIES[found] ?? '\ufffd'));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content || content === 0 ? whole(clip(String(content), LONGEST_TEXT)).source : '';
}

/** Escapes all that is put in, unless it came from this tag too. Put attribute values in double quotes. */
export function markup(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n +/g, '\n') + sourceOf(contents[index])).join(''));
}
