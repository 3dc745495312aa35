import { withinTime } from '../../core/async/timing.js';
import type { Reason } from '../../core/reasons.js';
import { formatDuration, MIB } from '../../core/text/units.js';
import { type Assertion, resultOf } from '../types.js';

/** Output of any size is searched in windows, which overlap by the longest match that is sure to be found. */
const WINDOW = 8 * MIB;
const OVERLAP = MIB;
const TIMEOUT_MS = 5000;

type Stream = 'stdout' | 'stderr';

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

function tooSlow(stream: Stream, pattern: string): Reason {
  return {
    code: 'slow_pattern',
    message: `the pattern /${pattern}/ of ${stream} under [expect] took over ${formatDuration(TIMEOUT_MS)} to match`,
    hint: 'Write it without a repeat inside a repeat, such as (a+)+.',
  };
}

/** The patterns of `[expect]` that an output does not match, or not in time. `^` and `$` match at each line. */
export function unmatchedPatterns(stream: Stream, patterns: string[], output: Iterable<Buffer>): Reason[] {
  const left = new Set(patterns);
  for (const text of left.size > 0 ? windows(output) : []) {
    for (const pattern of left) {
      const found = withinTime(TIMEOUT_MS, () => new RegExp(pattern, 'm').test(text));
      if (found === undefined) return [tooSlow(stream, pattern)];
      if (found) left.delete(pattern);
    }
    if (left.size === 0) break;
  }
  return [...left].map((pattern) => ({ code: `expected_${stream}`, message: `${stream} does not match /${pattern}/` }));
}

/** Each pattern that `[expect]` has for a stream matches it. */
export function output(stream: Stream): Assertion {
  return async ({ expect, files }) => {
    const patterns = expect?.[stream];
    return patterns && files && resultOf(unmatchedPatterns(stream, patterns, files.output(stream)));
  };
}
