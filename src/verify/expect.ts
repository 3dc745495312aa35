import { listSome } from '../core/text.js';
import { MIB } from '../core/units.js';
import type { Note } from '../record/common.js';

/** Output of any size is searched in windows, which overlap by the longest match that is sure to be found. */
const WINDOW = 8 * MIB;
const OVERLAP = MIB;

function* windows(chunks: Iterable<Buffer>): Generator<string> {
  const decoder = new TextDecoder();
  let text = '';
  for (const chunk of chunks) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length < WINDOW) continue;
    yield text;
    text = text.slice(-OVERLAP);
  }
  yield text;
}

/** The patterns of `[expect]` that an output does not match. `^` and `$` match at each line. */
export function unmatchedPatterns(stream: string, patterns: string[], output: Iterable<Buffer>): Note[] {
  let left = patterns;
  for (const text of left.length > 0 ? windows(output) : []) {
    left = left.filter((pattern) => !new RegExp(pattern, 'm').test(text));
    if (left.length === 0) break;
  }
  return left.map((pattern) => ({ code: `expected_${stream}`, message: `${stream} does not match /${pattern}/` }));
}

export function canaryLeaks(places: string[]): Note[] {
  if (places.length === 0) return [];
  return [{ code: 'canary_leaked', message: `the content of the private file appeared in ${listSome(places)}` }];
}
