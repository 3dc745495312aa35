import { CommanderError } from 'commander';
import { type DogfoodError, errnoOf, toDogfoodError, usageError } from '../core/errors.js';
import { namedCommand, type Work } from './command.js';
import { EXIT_FOR_ERROR } from './exit.js';
import { explainUnknownFlag } from './misplaced-flag.js';
import { createProgram } from './program.js';
import { Interruption, watchSignals } from './signals.js';
import { type OutputMode, Terminal } from './terminal.js';
import { errorLines } from './views/notes.js';

/** After a signal, a reader that takes nothing more does not keep us. */
const LAST_WORDS_MS = 1000;

/** Read ahead of the parser, so that even its errors come in the form asked for. */
function outputMode(args: string[]): OutputMode {
  const flags = (args.includes('--') ? args.slice(0, args.indexOf('--')) : args).join('\0');
  const asked = [...flags.matchAll(/(?:^|\0)--output[\0=](\w+)(?=\0|$)/g)].at(-1)?.[1];
  return asked === 'json' || asked === 'jsonl' ? asked : 'text';
}

function report(terminal: Terminal, { code, message, hint }: Pick<DogfoodError, 'code' | 'message' | 'hint'>): void {
  terminal.note(...errorLines({ message, hint }));
  if (terminal.mode !== 'text') terminal.json({ error: { code, message, hint } });
}

function fromParser(error: CommanderError): DogfoodError {
  // An unknown option may have been given a secret.
  const message = error.message.replace(/^error: /, '').replace(/(unknown option '[^=']*)=[^\n]*'/, "$1'");
  const [unknown, flag] = /^unknown option '(--[\w-]+)'/.exec(message) ?? [];
  const whole = createProgram((work) => perform(terminal, work));
  const why = flag && explainUnknownFlag(whole, program.args[0], flag);
  const hint = `See \`${namedCommand(program)} --help\`.`;
  return usageError('bad_usage', why ? `${unknown}\n(${why})` : message, hint);
}

function exitCodeFor(terminal: Terminal, thrown: unknown): number {
  if (errnoOf(thrown) === 'EPIPE') return 0;
  if (thrown instanceof CommanderError) {
    if (thrown.code === 'commander.help' || thrown.exitCode === 0) return thrown.exitCode && EXIT_FOR_ERROR.usage;
    return exitCodeFor(terminal, fromParser(thrown));
  }
  const error = toDogfoodError(thrown);
  report(terminal, error);
  if (process.env.DOGFOOD_DEBUG) console.error(thrown);
  return EXIT_FOR_ERROR[error.kind];
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}

async function perform(terminal: Terminal, work: Work): Promise<never> {
  const signal = watchSignals();
  const code = await work({ terminal, signal }).catch((thrown) => {
    if (!signal.aborted) return exitCodeFor(terminal, thrown);
    report(terminal, { code: 'cancelled', message: signal.reason.message, hint: '' });
    return undefined;
  });
  const exit = (): never => process.exit(signal.reason instanceof Interruption ? signal.reason.exitCode : code);
  if (signal.aborted) setTimeout(exit, LAST_WORDS_MS);
  signal.addEventListener('abort', exit);
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  return exit();
}

// A reader that has gone away, or a terminal that has hung up, must not cost a run its evidence or crash --help.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const terminal = new Terminal(outputMode(process.argv.slice(2)));
const program = createProgram((work) => perform(terminal, work), process.argv[2]);
program.parseAsync().catch((thrown) => {
  process.exitCode = exitCodeFor(terminal, thrown);
});
