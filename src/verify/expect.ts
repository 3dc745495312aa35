import { usageError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import { withinTime } from '../core/timing.js';
import { formatDuration, MIB } from '../core/units.js';
import type { Note } from '../record/common.js';

/** Output of any size is searched in windows, which overlap by the longest match that is sure to be found. */
const WINDOW = 8 * MIB;
const OVERLAP = MIB;
const TIMEOUT_MS = 5000;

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

function matches(stream: string, pattern: string, text: string): boolean {
  const found = withinTime(TIMEOUT_MS, () => new RegExp(pattern, 'm').test(text));
  if (found !== undefined) return found;
  const message = `the pattern /${pattern}/ of ${stream} under [expect] took over ${formatDuration(TIMEOUT_MS)} to match`;
  throw usageError('slow_pattern', message, 'Write it without a repeat inside a repeat, such as (a+)+.');
}

/** The patterns of `[expect]` that an output does not match. `^` and `$` match at each line. */
export function unmatchedPatterns(stream: string, patterns: string[], output: Iterable<Buffer>): Note[] {
  let left = patterns;
  for (const text of left.length > 0 ? windows(output) : []) {
    left = left.filter((pattern) => !matches(stream, pattern, text));
    if (left.length === 0) break;
  }
  return left.map((pattern) => ({ code: `expected_${stream}`, message: `${stream} does not match /${pattern}/` }));
}

export function canaryLeaks(places: string[]): Note[] {
  if (places.length === 0) return [];
  return [{ code: 'canary_leaked', message: `the content of the private file appeared in ${listSome(places)}` }];
}
