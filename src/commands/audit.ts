import type { Hooks } from '../context/options.js';
import { findStore } from '../context/settings.js';
import { checkSeal, describeFault, type SealFault } from '../evidence/seal/audit.js';
import { attestationFaults } from '../evidence/signing/attestation.js';
import { loadPublicKey } from '../evidence/signing/key.js';
import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { inUse } from '../evidence/store/lock.js';
import { findRun } from '../evidence/store/runs.js';
import type { OneRun } from './runs.js';

export interface AuditOptions extends OneRun, Pick<Hooks, 'signal'> {
  /** A public key's file. The run must then be signed by its owner. */
  key?: string | undefined;
}

export interface AuditResult {
  id: string;
  dir: string;
  ok: boolean;
  /** The digest of SHA256SUMS. */
  seal: string | null;
  signature: 'none' | 'unchecked' | 'valid' | 'invalid';
  faults: { path: string; fault: SealFault['fault'] | 'signature'; message: string }[];
}

function signatureFaults(folder: RunFolder, seal: string, key: string | undefined): string[] {
  if (folder.has(FILES.attestation)) return attestationFaults(folder.read(FILES.attestation).toString(), seal, key);
  return key === undefined ? [] : ['the run is not signed'];
}

/** Checks that a run's evidence is as it was sealed. It needs no engine. */
export async function audit(options: AuditOptions): Promise<AuditResult> {
  if (options.key !== undefined) loadPublicKey(options.key);
  const folder = findRun(findStore(options), options.run);
  if (folder.state() === 'running') throw inUse(folder.dir);
  const { digest, faults } = await checkSeal(folder, options.signal);
  // Of a newer format we cannot know that we have checked all there is, and reading the record refuses it.
  if (faults.length === 0) folder.record();
  const unsigned = signatureFaults(folder, digest ?? '', options.key);
  const checked = options.key === undefined ? 'unchecked' : 'valid';
  const why = !digest && folder.state() === 'interrupted' ? ': the run was interrupted, and `resume` seals it' : '';
  return {
    id: folder.name,
    dir: folder.dir,
    ok: faults.length + unsigned.length === 0,
    seal: digest ?? null,
    signature: !folder.has(FILES.attestation) ? 'none' : unsigned.length > 0 ? 'invalid' : checked,
    faults: [
      ...faults.map((fault) => ({ ...fault, message: `${describeFault(fault)}${why}` })),
      ...unsigned.map((message) => ({ path: FILES.attestation, fault: 'signature' as const, message })),
    ],
  };
}
