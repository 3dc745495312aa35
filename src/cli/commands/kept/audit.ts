import type { AuditResult } from '../../../commands/kept/audit.js';
import { plural } from '../../../core/text/format.js';
import { AUDIT } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import { EXIT_FOR_ERROR } from '../../exit.js';
import { forEachRun, forSeveralRuns } from '../../several.js';
import { type Line, paint } from '../../terminal.js';

const SIGNATURES: Record<AuditResult['signature'], string> = {
  none: 'not signed',
  unchecked: 'signed, which --key can check',
  valid: 'the signature is valid',
  invalid: 'the signature is not valid',
};

function view({ id, ok, seal, signature, faults, hint, runs }: AuditResult): Line[] {
  const name = `  ${runs ? 'suite' : 'run'} ${id}`;
  const scope = runs ? plural(runs.length, 'run') : `seal ${seal?.slice(0, 16)}`;
  if (ok) return [[paint('green', 'INTACT'), `${name}, ${scope}; ${SIGNATURES[signature]}`]];
  return [
    [paint('red', 'BROKEN'), name],
    ...[...faults.map(({ message }) => message), hint ?? []].flat().map((line) => `  ${line}`),
  ];
}

const declaration = forSeveralRuns(AUDIT);

export const auditCommand: CommandSpec<typeof declaration> = {
  declaration,
  summary: 'check that the evidence of runs or suites is unchanged; needs no engine',
  examples: ['dogfood audit last', 'dogfood audit ./downloaded-run --key signer.pub'],
  async action({ run: runs, ...options }, context) {
    const { audit } = await import('../../../commands/kept/audit.js');
    return forEachRun(runs, context, {
      work: (run) => audit({ ...options, run, signal: context.signal }),
      view,
      exit: ({ ok }) => (ok ? 0 : EXIT_FOR_ERROR.untrusted),
    });
  },
};
