import type { Note } from '../../record/common.js';
import { type Line, paint, type Span } from '../terminal.js';

type Said = Pick<Note, 'message' | 'hint'>;

/** A message of any number of lines behind a label, and then its hint. */
export function noteLines(label: Span, { message, hint }: Said, indent = '  '): Line[] {
  const [first = '', ...rest] = message.replaceAll('\t', '  ').split(/\r?\n/);
  return [[label, first], ...rest.map((line) => indent + line), ...(hint ? [[indent, paint('cyan', hint)]] : [])];
}

export function errorLines(error: Said): Line[] {
  return noteLines(paint('red', 'error: '), error);
}

export function warningLines(warning: Said): Line[] {
  return noteLines(paint('yellow', 'warning: '), warning);
}
