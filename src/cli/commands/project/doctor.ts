import { DOCTOR } from '../../../options/commands/project.js';
import type { DoctorCheck } from '../../../sandbox/checks.js';
import type { CommandSpec } from '../../command.js';
import { type Line, paint } from '../../terminal.js';
import { noteLines } from '../../views/notes.js';

const STYLES = { ok: 'green', warning: 'yellow', fault: 'red' } as const;

function view({ name, status, observed, fix }: DoctorCheck): Line[] {
  const label = paint(STYLES[status], status.padEnd(9) + name.padEnd(19));
  return noteLines(label, { message: observed, hint: fix }, ' '.repeat(28));
}

export const doctorCommand: CommandSpec<typeof DOCTOR> = {
  declaration: DOCTOR,
  summary: 'test the engine or the cluster, and the sandbox from inside',
  examples: ['dogfood doctor --nested', 'dogfood doctor --backend kubernetes'],
  async action(options, context) {
    const { progressHooks } = await import('../../live.js');
    const result = await (await import('../../../commands/doctor/doctor.js')).doctor({
      ...options,
      ...progressHooks(context),
    });
    context.terminal.result(result, () => result.checks.flatMap(view));
    return result.ok ? 0 : 1;
  },
};
