const DAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? ';
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const MONTH = `(?:${MONTHS.flatMap((name) => [name, name.slice(0, 3)]).join('|')})`;

/** What differs between two runs that did the same: clock times, durations and generated ids. */
const VOLATILE = new RegExp(
  [
    /\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:-]\d\d(?:[:-]\d\d(?:[.,-]\d+)?)?(?:Z| ?[+-]\d\d:?\d\d)?)?/,
    /\b\d\d?\/\d\d?\/\d{4}\b/,
    // Dates as people, `ls -l` and `date` write them.
    new RegExp(`\\b(?:${DAY})?\\d\\d? ${MONTH} \\d{4}\\b`),
    new RegExp(
      `\\b(?:${DAY})?${MONTH} {1,2}\\d\\d?(?:,? \\d{4}| \\d\\d:\\d\\d(?::\\d\\d [A-Z ]{0,9}\\d{4})?(?!:))?\\b`,
    ),
    /\b\d\d?:\d\d(?::\d\d(?:\.\d+)?(?:\s[AP]M)?|\s[AP]M)\b/,
    /\b(?:\d{1,4}m ?)?\d{1,9}(?:\.\d{1,9})? ?(?:[mnµ]?s|secs?|(?:milli)?seconds)\b/,
    /\b(?:duration|elapsed)_?(?:[mM]s|[sS]econds)\\?"?[:= ] ?\d+(?:\.\d+)?/,
    // Seconds since 1970.
    /\b1[6-9]\d{8}(?:\.\d+)?\b/,
    /(?<![\da-z])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
    /(?<![\dA-Za-z])(?:0x)?[\da-f]{12,}\b/,
    /\b(?:call|toolu|msg|resp|req|ses|session)_(?=[A-Za-z]{0,40}\d)[\dA-Za-z]{8,}\b/,
    // The names that mktemp and Python's tempfile make.
    /(?<=\/)tmp(?:\.\w{10}|\w{8})\b/,
    // What `git commit` prints.
    /\b[\da-f]{7,11}\](?<=\[[\w./-]{1,99} (?:\(root-commit\) )?\w+\])/,
    // Codex's and Gemini CLI's notes on a command.
    /\b(?:Chunk ID|PGID): \w+/,
    // Our own run ids, and masked keys.
    /\b\d{8}-\d{6}-[\da-f]{6}\b/,
    /\[masked \w+\]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

export function withoutVolatile(text: string): string {
  return text.replace(VOLATILE, '…');
}

export function saysTheSame(a: string, b: string): boolean {
  return a === b || withoutVolatile(a) === withoutVolatile(b);
}
