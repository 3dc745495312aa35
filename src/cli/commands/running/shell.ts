import { KILLED } from '../../../core/host/process.js';
import { SHELL } from '../../../options/commands/running.js';
import type { CommandSpec } from '../../command.js';
import { paint } from '../../terminal.js';
import { warningLines } from '../../views/notes.js';

export const shellCommand: CommandSpec<typeof SHELL> = {
  declaration: SHELL,
  summary: 'open a sandbox on a copy of a run, as its tests saw it',
  examples: ['dogfood shell last', 'dogfood shell long-01 --round 2 -- dogfood-test'],
  async action(options, { terminal, signal }) {
    const { shell } = await import('../../../commands/retest/shell.js');
    const { shellOptions } = await import('../../shell.js');
    const onProgress = (line: string): void => terminal.note([paint('dim', 'dogfood: '), line]);
    const result = await shell({ ...options, signal, onProgress, ...shellOptions(terminal) });
    terminal.note(...result.warnings.flatMap(warningLines));
    terminal.result(result, () => []);
    return result.exit_code ?? KILLED;
  },
};
