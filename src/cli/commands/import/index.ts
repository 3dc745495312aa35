import type { CommandGroup } from '../../command.js';

export const importCommands: CommandGroup = {
  name: 'import',
  summary: 'make fixtures from what you already have',
  commands: [],
};
