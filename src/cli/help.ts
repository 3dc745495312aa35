import type { Command } from 'commander';
import { usageError } from '../core/errors.js';
import { didYouMean } from '../core/text/format.js';

function commandBelow(parent: Command, word: string): Command {
  const found = parent.commands.find((one) => one.name() === word);
  if (found) return found;
  const names = parent.commands.map((one) => one.name());
  const hint = names.length > 0 ? `The commands there are ${names.join(', ')}.` : `Leave out "${word}".`;
  throw usageError('bad_usage', `${parent.name()} has no command "${word}"${didYouMean(word, names)}`, hint);
}

/** The parser's own `help` reads only one word, and does not say that a name is unknown. */
export function addHelpCommand(parent: Command): void {
  parent
    .helpCommand(false)
    .command('help [command...]')
    .description('display help for a command')
    .action((words: string[]) => words.reduce(commandBelow, parent).help());
}
