// From the declaration of a command's options to the parser's flags and arguments, and from their words back to options.

import { type Command, Option as Flag } from 'commander';
import { usageError } from '../core/errors.js';
import { flagOf, type Group, isArgument, isRequired, type Option } from '../options/declare.js';

/** Gives an option's value once the command line has been parsed. */
type Reader = () => unknown;

function addArgument(command: Command, syntax: string, { help }: Option): Reader {
  const at = command.registeredArguments.length;
  command.argument(syntax, help);
  return () => command.processedArgs[at];
}

function addToggle(command: Command, syntax: string, option: Option): Reader {
  const flag = new Flag(syntax, option.help);
  command.addOption(flag);
  if (option.helpIfOff) command.option(flagOf(option).replace('--', '--no-'), option.helpIfOff);
  return () => command.getOptionValue(flag.attributeName());
}

function valueFrom(command: Command, option: Option, words: string[]): unknown {
  // As after `--model $UNSET`. The parser would take the next flag for the value, and that flag would be lost.
  const swallowed = words.find((word) => word === '--' || command.options.some(({ long }) => long === word));
  if (swallowed) {
    const message = `${flagOf(option)} has no value before ${swallowed}`;
    throw usageError('bad_flag', message, 'Give it one. If it comes from a variable, see that the variable is set.');
  }
  if (option.gather) return option.gather(words);
  if (option.ifTwice && new Set(words).size > 1) {
    throw usageError('bad_flag', `${flagOf(option)} was given twice, and takes one value`, option.ifTwice);
  }
  return words.at(-1);
}

function addValueFlag(command: Command, syntax: string, option: Option): Reader {
  const flag = new Flag(syntax, option.gather ? `${option.help} (repeatable)` : option.help)
    .argParser((word, words: string[] = []) => [...words, word])
    .makeOptionMandatory(isRequired(option));
  command.addOption(flag);
  return () => {
    const words: string[] | undefined = command.getOptionValue(flag.attributeName());
    return words && valueFrom(command, option, words);
  };
}

/** Gives the command a flag or an argument for each option. The function returned reads them, under the options' names. */
export function addOptions(command: Command, options: Group): () => Record<string, unknown> {
  const readers = Object.entries(options).flatMap(([name, option]) => {
    const { syntax } = option;
    if (syntax === undefined) return [];
    const add = isArgument(option) ? addArgument : syntax.includes('<') ? addValueFlag : addToggle;
    return [{ name, read: add(command, syntax, option) }];
  });
  return () => Object.fromEntries(readers.map(({ name, read }) => [name, read()]));
}
