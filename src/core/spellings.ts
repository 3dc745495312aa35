// The ways in which a secret can be written, as regular expressions over latin1 text (one character a byte).

/** One step of a spelling: any of several runs of character classes. */
type Step = string[][];
export type Spelling = Step[];

/** A longer value is looked for in pieces, which keeps the expressions small enough to compile. */
const PIECE_BYTES = 192;
/** Shorter than this, an encoded value would be found everywhere. */
const ENCODED_FROM_BYTES = 8;
const SHORT_ESCAPES: Record<string, string> = { '"': '"', '\\': '\\', '/': '/', '\n': 'n', '\r': 'r', '\t': 't' };

function literal(text: string): string[] {
  return [...Buffer.from(text)].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`);
}

function hexDigits(value: number, width: number): string[] {
  return [...value.toString(16).padStart(width, '0')].map((digit) => `[${digit}${digit.toUpperCase()}]`);
}

/** A character as itself, URL-encoded or JSON-escaped. Encoders disagree on which ones they touch, so each may differ. */
function characterStep(character: string): Step {
  if (/[a-z\d]/i.test(character)) return [literal(character)];
  const short = SHORT_ESCAPES[character];
  return [
    [...Buffer.from(character)].flatMap((byte) => ['%', ...hexDigits(byte, 2)]),
    character.split('').flatMap((unit) => [...literal('\\u'), ...hexDigits(unit.charCodeAt(0), 4)]),
    ...(short ? [literal(`\\${short}`)] : []),
    ...(character === ' ' ? [literal('+')] : []),
    ...(character === '\n' ? [literal('\r\n')] : []),
    literal(character),
  ];
}

/** No line break is allowed in the first four digits, or a stream would hold back the ends of ordinary lines. */
function base64Steps(digits: string): Spelling {
  return [...digits].map((digit, index) => {
    const either = { '+': '[+-]', '/': '[/_]' }[digit] ?? digit;
    return index < 4 ? [[either]] : [[either], ['\\n', either], ['\\r', '\\n', either]];
  });
}

/** Base64 has three alignments. The digits at each end depend on the neighbours, and are left out. */
function base64Spellings(bytes: Buffer): Spelling[] {
  return [0, 1, 2].flatMap((shift) => {
    const all = Buffer.concat([Buffer.alloc(shift), bytes]).toString('base64');
    const digits = all.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
    return digits.length < 16 ? [base64Steps(digits)] : [base64Steps(digits), base64Steps(digits.slice(4))];
  });
}

export function spellingsOf(value: string): Spelling[] {
  const characters = [...value];
  if (characters.length > 2 * PIECE_BYTES) {
    const [head, rest] = [characters.slice(0, PIECE_BYTES), characters.slice(PIECE_BYTES)];
    return [...spellingsOf(head.join('')), ...spellingsOf(rest.join(''))];
  }
  const bytes = Buffer.from(value);
  if (bytes.length < ENCODED_FROM_BYTES) return [[[literal(value)]]];
  return [characters.map(characterStep), ...base64Spellings(bytes)];
}

/** With `orEnd`, the expression also matches a beginning of the spelling that runs into the end of the text. */
export function expressionOf(spelling: Spelling, { orEnd = false } = {}): string {
  const run = (classes: string[]): string => classes.map((one) => (orEnd ? `(?:${one}|$)` : one)).join('');
  return spelling.map((step) => `(?:${step.map(run).join('|')})`).join('');
}

export function longestMatch(spelling: Spelling): number {
  return spelling.reduce((total, step) => total + Math.max(...step.map((run) => run.length)), 0);
}
