import type { CommandGroup } from '../../command.js';
import { importCommitCommand } from './import-commit.js';
import { importSweBenchCommand } from './import-swe-bench.js';

export const importCommands: CommandGroup = {
  name: 'import',
  summary: 'make fixtures from what you already have',
  commands: [importCommitCommand, importSweBenchCommand],
};
