import { stripVTControlCharacters } from 'node:util';
import { sum } from '../../stats/basics.js';

// A report has only so much room. These make things fit, and keep count of what they leave out.

export interface Some<T> {
  items: T[];
  total: number;
}

/** The first items that fit, and always one. */
export function firstThatFit<T>(all: readonly T[], room: number, sizeOf: (item: T) => number): Some<T> {
  let used = 0;
  const end = all.findIndex((item) => {
    used += sizeOf(item);
    return used > room;
  });
  return { items: all.slice(0, end < 0 ? undefined : Math.max(1, end)), total: all.length };
}

/** The size to cut the largest things to, so that all fit. Small things stay whole. */
export function fairShare(sizes: readonly number[], room: number): number {
  if (sum(sizes) <= room) return Number.POSITIVE_INFINITY;
  let [left, count] = [room, sizes.length];
  for (const size of sizes.toSorted((a, b) => a - b)) {
    if (size * count > left) break;
    [left, count] = [left - size, count - 1];
  }
  return Math.floor(left / count);
}

/** Keeps both ends, where a command says what it does and how that went. */
export function withoutMiddle(text: string, most: number): string {
  if (text.length <= most) return text;
  const half = Math.ceil(most / 2);
  const note = `\n[${(text.length - 2 * half).toLocaleString('en')} characters are left out of this report]\n`;
  return (text.slice(0, half) + note + text.slice(-half)).toWellFormed();
}

/** What a program wrote for a terminal, without its colours. A line that it drew again becomes a new line. */
export function withoutColours(text: string): string {
  return stripVTControlCharacters(text).replace(/\r+\n?/g, '\n');
}
