import { StringDecoder } from 'node:string_decoder';
import type { Hooks } from '../context/options.js';
import { printableLines } from '../core/text/format.js';
import type { RunEvent } from '../record/run/events.js';
import type { RunResult } from '../record/run/run.js';
import type { Context } from './command.js';
import { jsonLineCutter } from './json-lines.js';
import { type Line, paint, type Terminal } from './terminal.js';
import { warningLines } from './views/notes.js';
import { roundText } from './views/run.js';
import { runSummary } from './views/summary.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the colour codes that we drop
const COLOUR_CODES = /\x1b\[[\d;]*m/g;

/** Shows the subject's output as text, without the escapes that could rewrite the screen. out/ has the bytes. */
function showOutput(terminal: Terminal): NonNullable<Hooks['onOutput']> {
  const showOn = (stream: NodeJS.WriteStream): ((chunk: Buffer) => Promise<void>) => {
    const decoder = new StringDecoder();
    const cut = stream.isTTY && stream.columns > 0 ? jsonLineCutter(stream.columns) : undefined;
    return (chunk) => {
      const text = printableLines(decoder.write(chunk).replace(COLOUR_CODES, '').replace(/\r\n?/g, '\n'));
      return terminal.pass(stream, cut ? cut(text) : text);
    };
  };
  const show = { stdout: showOn(terminal.stream), stderr: showOn(process.stderr) };
  return (name, chunk) => show[name](chunk);
}

function describe(event: RunEvent): Line[] {
  const step = (text: string): Line[] => [paint('dim', `dogfood: ${text}`)];
  switch (event.type) {
    case 'run.started':
      return step(`run ${event.id}: ${event.provenance.image} on ${event.fixture}`);
    case 'run.resumed':
      return step(`resuming ${event.id} after round ${event.after_round}`);
    case 'workspace.staged':
      return step(`tests: ${event.test_command ?? 'none'}`);
    case 'round.started':
      return event.of > 1 ? step(`round ${event.round} of ${event.of}`) : [];
    case 'round.finished':
      return event.of > 1 ? step(`round ${event.round}: ${roundText(event)}`) : [];
    case 'warning':
      return warningLines(event);
    default:
      return [];
  }
}

export function progressHooks({ terminal, signal }: Context): Pick<Hooks, 'signal' | 'onProgress'> {
  return {
    signal,
    onProgress: (line) => terminal.note(paint('dim', line.replace(COLOUR_CODES, '').replaceAll('\t', '  '))),
  };
}

/** Shows one run as it happens. */
export function liveHooks(context: Context): Hooks {
  const { terminal } = context;
  return {
    ...progressHooks(context),
    onOutput: showOutput(terminal),
    onEvent: (event) => {
      if (terminal.mode === 'jsonl') terminal.json(event);
      terminal.note(...describe(event));
    },
  };
}

/** With jsonl, the events have already said it all. */
export function showOutcome(terminal: Terminal, result: RunResult, options?: { removed?: boolean }): void {
  terminal.say(['', ...runSummary(result, options)]);
  if (terminal.mode === 'json') terminal.json(result);
}
