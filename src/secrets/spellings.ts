// The ways in which a secret can be written, over latin1 text (one character a byte).

/** One way to write a character: for each byte in turn, the bytes that may stand there. */
type Run = string[];
/** A spelling is a series of steps, and a step is any one of its runs. */
export type Spelling = Run[][];

/** Shorter than this, an encoded value would be found everywhere. */
const ENCODED_FROM_BYTES = 8;
const OPENING_STEPS = 4;
const SHORT_ESCAPES: Record<string, string> = { '"': '"', '\\': '\\', '/': '/', '\n': 'n', '\r': 'r', '\t': 't' };

function literal(text: string): Run {
  return [...Buffer.from(text).toString('latin1')];
}

function hexDigits(value: number, width: number): Run {
  return [...value.toString(16).padStart(width, '0')].map((digit) => digit + digit.toUpperCase());
}

/** A character as itself, URL-encoded or JSON-escaped. Encoders disagree on which ones they touch, so each may differ. */
function characterStep(character: string): Run[] {
  if (/[a-z\d]/i.test(character)) return [[character]];
  const short = SHORT_ESCAPES[character];
  return [
    literal(character),
    [...Buffer.from(character)].flatMap((byte) => ['%', ...hexDigits(byte, 2)]),
    character.split('').flatMap((unit) => ['\\', 'u', ...hexDigits(unit.charCodeAt(0), 4)]),
    ...(short ? [['\\', short]] : []),
    ...(character === ' ' ? [['+']] : []),
    ...(character === '\n' ? [['\r', '\n']] : []),
  ];
}

/** No line break is allowed in the opening, or a stream would hold back the ends of ordinary lines. */
function base64Steps(digits: string): Spelling {
  return [...digits].map((digit, index) => {
    const either = { '+': '+-', '/': '/_' }[digit] ?? digit;
    return index < OPENING_STEPS ? [[either]] : [[either], ['\n', either], ['\r', '\n', either]];
  });
}

/** Base64 has three alignments. The digits at each end depend on the neighbours, and are left out. */
function base64Spellings(bytes: Buffer): Spelling[] {
  return [0, 1, 2].flatMap((shift) => {
    const all = Buffer.concat([Buffer.alloc(shift), bytes]).toString('base64');
    const digits = all.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
    const afterBrokenOpening = digits.length < 16 ? [] : [digits.slice(OPENING_STEPS)];
    return [digits, ...afterBrokenOpening].map(base64Steps);
  });
}

export function spellingsOf(value: string): Spelling[] {
  const bytes = Buffer.from(value);
  if (bytes.length < ENCODED_FROM_BYTES) return [[[literal(value)]]];
  return [[...value].map(characterStep), ...base64Spellings(bytes)];
}

/** Finds where a spelling may begin. An expression for all of a long key would take a quarter of a second to compile. */
export function openingsOf(spellings: Spelling[]): { pattern: RegExp; longest: number } {
  const openings = spellings.map((spelling) => spelling.slice(0, OPENING_STEPS));
  const anyByte = (bytes: string): string =>
    `[${Buffer.from(bytes, 'latin1').toString('hex').replace(/../g, '\\x$&')}]`;
  const anyRun = (runs: Run[]): string => `(?:${runs.map((run) => run.map(anyByte).join('')).join('|')})`;
  const length = (opening: Spelling): number =>
    opening.reduce((total, runs) => total + Math.max(...runs.map((run) => run.length)), 0);
  return {
    pattern: new RegExp(openings.map((opening) => opening.map(anyRun).join('')).join('|'), 'g'),
    longest: Math.max(...openings.map(length)),
  };
}

export interface SpellingMatch {
  /** Where the longest whole match ends, or 0. */
  end: number;
  /** Whether more text could make a match, or a longer one. */
  open: boolean;
}

/** Matches a spelling at one place in a text. */
export function matchAt(spelling: Spelling, text: string, start: number): SpellingMatch {
  let places = [start];
  let open = false;
  for (const runs of spelling) {
    const next: number[] = [];
    for (const place of places) {
      for (const run of runs) {
        const fit = run.findIndex((bytes, at) => place + at >= text.length || !bytes.includes(text.charAt(place + at)));
        if (fit < 0 && !next.includes(place + run.length)) next.push(place + run.length);
        open ||= fit >= 0 && place + fit === text.length;
      }
    }
    places = next;
    if (places.length === 0) break;
  }
  return { end: Math.max(0, ...places), open };
}
