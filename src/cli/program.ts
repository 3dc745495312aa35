import { Command } from 'commander';
import { VERSION } from '../core/version.js';
import { type CommandGroup, type CommandSpec, nameOf, register, type Work } from './command.js';
import { auditCommand } from './commands/audit.js';
import { buildCommand } from './commands/build.js';
import { checkCommand } from './commands/check.js';
import { cleanCommand } from './commands/clean.js';
import { compareCommand } from './commands/compare.js';
import { diffCommand } from './commands/diff.js';
import { doctorCommand } from './commands/doctor.js';
import { exportCommand } from './commands/export.js';
import { importCommands } from './commands/import/index.js';
import { initCommand } from './commands/init.js';
import { logsCommand } from './commands/logs.js';
import { lsCommand } from './commands/ls.js';
import { provenanceCommand } from './commands/provenance.js';
import { reportCommand } from './commands/report.js';
import { resumeCommand } from './commands/resume.js';
import { rmCommand } from './commands/rm.js';
import { runCommand } from './commands/run.js';
import { shellCommand } from './commands/shell.js';
import { showCommand } from './commands/show.js';
import { suiteCommand } from './commands/suite.js';
import { transcriptCommand } from './commands/transcript.js';
import { verifyCommand } from './commands/verify.js';
import { addHelpCommand } from './help.js';

export const COMMANDS: (CommandSpec | CommandGroup)[] = [
  runCommand,
  resumeCommand,
  verifyCommand,
  auditCommand,
  checkCommand,
  importCommands,
  suiteCommand,
  compareCommand,
  reportCommand,
  buildCommand,
  provenanceCommand,
  lsCommand,
  showCommand,
  diffCommand,
  exportCommand,
  logsCommand,
  transcriptCommand,
  shellCommand,
  rmCommand,
  cleanCommand,
  initCommand,
  doctorCommand,
];

/** If `only` names a command, the others are left out, which saves the time to set them up. */
export function createProgram(perform: (work: Work) => Promise<void>, only?: string): Command {
  const program = new Command('dogfood')
    .description('Try the build in your working tree on a disposable fixture, safely, and prove what happened.')
    .version(VERSION)
    .addHelpText('after', '\nRUN is an id, a run folder, or "last". To begin:\n  dogfood init')
    .exitOverride()
    // We word the errors ourselves, as JSON too.
    .configureOutput({ outputError: () => {} });
  const named = COMMANDS.filter((spec) => nameOf(spec) === only);
  for (const spec of named.length > 0 ? named : COMMANDS) register(program, spec, perform);
  addHelpCommand(program);
  return program;
}
