import type { ShellOptions } from '../../commands/shell.js';
import { type CommandSpec, flag } from '../command.js';
import { PROVIDER_ENV_FLAG, SANDBOX_FLAGS } from '../flags.js';
import { paint } from '../terminal.js';
import { warningLines } from '../views/notes.js';

/** What a shell reports for a process that was killed. */
const KILLED = 137;

export const shellCommand: CommandSpec<ShellOptions> = {
  usage: 'shell <run> [command...]',
  summary: 'open a sandbox on a copy of a run, as its tests saw it',
  examples: ['dogfood shell last', 'dogfood shell long-01 --round 2 -- dogfood-test'],
  flags: [
    flag('--round <k>', 'the checkpoint after this round'),
    flag('--image <name>', 'another image than the run used'),
    ...SANDBOX_FLAGS,
    PROVIDER_ENV_FLAG,
  ],
  async action([run = '', ...command], flags, { terminal, signal }) {
    const { shell } = await import('../../commands/shell.js');
    const { shellOptions } = await import('../shell.js');
    const onProgress = (line: string): void => terminal.note([paint('dim', 'dogfood: '), line]);
    const result = await shell({ ...flags, run, command, signal, onProgress, ...shellOptions(terminal) });
    terminal.note(...result.warnings.flatMap(warningLines));
    terminal.result(result, () => []);
    return result.exit_code ?? KILLED;
  },
};
