import type { Command } from 'commander';
import { listSome } from '../core/text/format.js';

function flagsOf(command: Command): string[] {
  return command.options.flatMap(({ long, hidden }) => (hidden ? [] : (long ?? [])));
}

/**
 * Explains a flag that is spelt well and still unknown: it lacks a word, comes too early, or belongs to another command.
 * The parser goes by spelling alone, and would offer --config for --confirm.
 */
export function explainUnknownFlag(program: Command, name: string | undefined, flag: string): string | undefined {
  const command = program.commands.find((one) => one.name() === name);
  const owners = program.commands.filter((one) => flagsOf(one).includes(flag));
  if (!command) return owners.length > 0 ? "Put it after the command's name." : undefined;
  const words = flag.split('-');
  const longer = flagsOf(command).filter((known) => words.every((word) => known.split('-').includes(word)));
  if (longer.length > 0) return `Did you mean ${longer.join(' or ')}?`;
  return owners.length > 0
    ? `It is a flag of other commands: ${listSome(owners.map((one) => one.name()))}.`
    : undefined;
}
