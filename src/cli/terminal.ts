import { printable } from '../core/text/format.js';

export type OutputMode = 'text' | 'json' | 'jsonl';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Style = keyof typeof STYLES;
export type Span = string | { style: Style; text: string };
/** Only the terminal turns lines into bytes, and it escapes every span, so no text can steer it. */
export type Line = Span | Span[];

export function paint(style: Style, text: string): Span {
  return { style, text };
}

export function textOf(span: Span): string {
  return printable(typeof span === 'string' ? span : span.text);
}

function hasColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY === true && TERM !== 'dumb';
}

/** Sends results to stdout and all else to stderr, in the form that --output asks for. */
export class Terminal {
  readonly mode: OutputMode;
  /** The stream on which the subject left a line unfinished. */
  #midLine: NodeJS.WriteStream | undefined;

  constructor(mode: OutputMode) {
    this.mode = mode;
  }

  /** Where text for people goes. */
  get stream(): NodeJS.WriteStream {
    return this.mode === 'text' ? process.stdout : process.stderr;
  }

  /** Progress and warnings. */
  note(...lines: Line[]): void {
    this.#print(process.stderr, lines);
  }

  say(lines: Line[]): void {
    this.#print(this.stream, lines);
  }

  json(value: unknown): void {
    // JSON lets these through, but a terminal obeys them.
    const escaped = JSON.stringify(value).replace(/[\x7f-\x9f]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`);
    process.stdout.write(`${escaped}\n`);
  }

  /** A command's result: one JSON line for scripts, or else lines for people. */
  result(value: unknown, lines: () => Line[]): void {
    if (this.mode === 'text') this.say(lines());
    else this.json(value);
  }

  /** Passes bytes on as they are, and settles when the stream can take more. */
  pass(stream: NodeJS.WriteStream, data: string | Buffer): Promise<void> {
    if (data.length > 0) this.#midLine = ['\n', 0x0a].includes(data.at(-1) ?? '') ? undefined : stream;
    return new Promise((resolve, reject) => stream.write(data, (error) => (error ? reject(error) : resolve())));
  }

  #print(stream: NodeJS.WriteStream, lines: Line[]): void {
    if (lines.length === 0) return;
    this.#midLine?.write('\n');
    this.#midLine = undefined;
    const colour = hasColour(stream);
    const render = (span: Span): string =>
      colour && typeof span !== 'string' ? `\x1b[${STYLES[span.style]}m${textOf(span)}\x1b[0m` : textOf(span);
    stream.write(lines.map((line) => `${[line].flat().map(render).join('').trimEnd()}\n`).join(''));
  }
}
