/** What differs between two runs that did the same: clock times, durations and generated ids. */
const VOLATILE = new RegExp(
  [
    /\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?/,
    /\b\d\d:\d\d:\d\d(?:\.\d+)?\b/,
    /\b\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds)\b/,
    /\b(?:duration|elapsed)_?[mM]s\\?"?[:= ] ?\d+(?:\.\d+)?/,
    /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
    /\b(?:0x)?[\da-f]{12,}\b/,
    /\bChunk ID: \w+/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

export function withoutVolatile(text: string): string {
  return text.replace(VOLATILE, '…');
}
