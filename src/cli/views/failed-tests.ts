import { listSome } from '../../core/text/format.js';
import type { Verification } from '../../record/run/tests.js';
import { failedTests, firstLines } from '../../report/failed-tests.js';
import { clip } from '../../report/model.js';
import { withoutColours } from '../../report/read/room.js';
import { type Line, paint } from '../terminal.js';
import { field, INDENT } from './layout.js';

const LONGEST_LINE = 200;

/** How many failed tests to print, and how many lines of each message. */
export interface Depth {
  tests: number;
  lines: number;
}

export const BRIEF: Depth = { tests: 3, lines: 4 };

export function quoted(lines: readonly string[], indent = INDENT): Line[] {
  return lines.map((line) => [indent, paint('dim', '| '), clip(line.replaceAll('\t', '  '), LONGEST_LINE)]);
}

export function failedTestLines(verification: Verification, depth: Depth): Line[] {
  const all = failedTests(verification);
  const explained = all.slice(0, depth.tests).filter(({ message }) => message !== '');
  const others = (label: string, broken: boolean): Line[] => {
    const ids = all.slice(explained.length).flatMap((test) => (test.broken === broken ? test.id : []));
    return field(label, listSome(ids, 2));
  };
  return [
    ...explained.flatMap(({ id, message, broken }) => [
      ...field(broken ? 'broken' : 'failing', id),
      ...quoted(firstLines(withoutColours(message), depth.lines)),
    ]),
    ...others('failing', false),
    ...others('broken', true),
  ];
}
