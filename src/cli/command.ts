import { type Command, Option } from 'commander';
import type { Terminal } from './terminal.js';

export interface Context {
  terminal: Terminal;
  /** Fires on SIGINT, SIGTERM or SIGHUP. */
  signal: AbortSignal;
}

export interface CommandSpec<Flags> {
  /** The name and the arguments, as in `show <run>`. */
  usage: string;
  summary: string;
  examples: string[];
  /** Each flag has the name of the library's option, so they can be handed on as they are. */
  flags?: Flag[];
  /** Returns the exit code. It imports the library when it is called, which keeps --help quick. */
  action(args: string[], flags: Flags, context: Context): Promise<number>;
}

/** Commands under one name, as in `import commit`. */
export interface CommandGroup {
  name: string;
  summary: string;
  commands: CommandSpec<never>[];
}

export type Flag = () => Option;

export function flag(syntax: string, description: string): Flag {
  return () => new Option(syntax, description);
}

/** A flag that may be given several times. */
export function repeatable(syntax: string, description: string): Flag {
  return () =>
    new Option(syntax, `${description} (repeatable)`).argParser((value, all: string[] = []) => [...all, value]);
}

const EVERYWHERE: Flag[] = [
  flag('--source <dir>', 'the folder of dogfood.toml (default: the nearest upwards)'),
  flag('--runs-dir <dir>', 'where runs are kept (default: .dogfood/runs)'),
  () => new Option('--output <format>', 'what goes to stdout').choices(['text', 'json', 'jsonl']),
];

function examplesText(examples: string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`;
}

export function register(
  parent: Command,
  spec: CommandSpec<never> | CommandGroup,
  perform: (work: Work) => Promise<void>,
): void {
  if ('commands' in spec) {
    const group = parent.command(spec.name).description(spec.summary);
    group.addHelpText('after', examplesText(spec.commands.flatMap(({ examples }) => examples.slice(0, 1))));
    for (const one of spec.commands) register(group, one, perform);
    return;
  }
  const command = parent.command(spec.usage).description(spec.summary);
  for (const make of [...(spec.flags ?? []), ...EVERYWHERE]) command.addOption(make());
  command.addHelpText('after', examplesText(spec.examples));
  command.action(() => perform((context) => spec.action(command.args, command.opts() as never, context)));
}

/** The command that the parsed arguments name, as it is typed: `dogfood import commit`. */
export function namedCommand(command: Command): string {
  const inner = command.commands.find((one) => one.name() === command.args[0]);
  return inner ? `${command.name()} ${namedCommand(inner)}` : command.name();
}

export type Work = (context: Context) => Promise<number>;
