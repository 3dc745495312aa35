import { PROVENANCE } from '../../../options/commands/project.js';
import type { Provenance } from '../../../record/run/provenance.js';
import type { CommandSpec } from '../../command.js';
import { EXIT_FOR_ERROR } from '../../exit.js';
import { type Line, paint } from '../../terminal.js';
import { field } from '../../views/layout.js';

function view(provenance: Provenance): Line[] {
  const { image, provenance_ok, ready_image, source_commit, source_kind } = provenance;
  const no = ready_image ? paint('yellow', 'NO SOURCE') : paint('red', 'STALE');
  return [
    [provenance_ok ? paint('green', 'THIS SOURCE') : no, `  ${image}`],
    ...field('match', provenance.match),
    ...field('source', source_commit, source_kind && ` (${source_kind.replaceAll('-', ' ')})`),
    ...field('label', provenance.image_commit ?? 'none'),
    ...field('digest', provenance.source_digest ?? undefined),
    ...field('image id', provenance.image_id),
    ...provenance.differences.flatMap((difference) => field('differs', difference)),
  ];
}

export const provenanceCommand: CommandSpec<typeof PROVENANCE> = {
  declaration: PROVENANCE,
  summary: 'say whether an image is this source, and if not, what differs',
  examples: ['dogfood provenance myagent-dogfood:local'],
  async action(options, { terminal, signal }) {
    const { provenance } = await import('../../../commands/image.js');
    const result = await provenance({ ...options, signal });
    terminal.result(result, () => view(result));
    return result.provenance_ok ? 0 : EXIT_FOR_ERROR.untrusted;
  },
};
