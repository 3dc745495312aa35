import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Parsed } from '../../context/options.js';
import { findStore } from '../../context/settings.js';
import { checkSeal, describeFault, type SealFault, wayOut } from '../../evidence/seal/audit.js';
import { attestationFaults } from '../../evidence/signing/attestation.js';
import { loadPublicKey } from '../../evidence/signing/key.js';
import { FILES, RunFolder } from '../../evidence/store/folder.js';
import { inUse } from '../../evidence/store/lock.js';
import { findRun } from '../../evidence/store/runs.js';
import { findSuiteFolder, readSuiteFile } from '../../evidence/store/suites.js';
import { runFoldersOf, withSealedTrials } from '../../evidence/store/trials.js';
import type { AUDIT } from '../../options/commands/kept.js';
import { SUITE_FILE } from '../../record/suite/ids.js';
import { type SuiteRecord, trialsIn } from '../../record/suite/suite.js';

type Options = Parsed<typeof AUDIT>;

interface Fault {
  path: string;
  fault: SealFault['fault'] | 'signature';
  message: string;
}

export interface AuditResult {
  id: string;
  dir: string;
  ok: boolean;
  /** The digest of SHA256SUMS. A suite has no seal of its own. */
  seal: string | null;
  signature: 'none' | 'unchecked' | 'valid' | 'invalid';
  faults: Fault[];
  /** What to do about the faults. */
  hint?: string;
  /** For a suite: the audit of each of its runs. */
  runs?: AuditResult[];
}

const WORST_FIRST = ['invalid', 'none', 'unchecked', 'valid'] as const;

function signatureFaults(folder: RunFolder, seal: string, key: string | undefined): string[] {
  if (folder.has(FILES.attestation)) return attestationFaults(folder.read(FILES.attestation).toString(), seal, key);
  return key === undefined ? [] : ['the run is not signed'];
}

async function auditRun(folder: RunFolder, { key, signal }: Options): Promise<AuditResult> {
  if (folder.state() === 'running') throw inUse(folder.dir);
  const { digest, faults } = await checkSeal(folder, signal);
  // Of a newer format we cannot know that we have checked all there is, and reading the record refuses it.
  if (faults.length === 0) folder.record();
  const unsigned = signatureFaults(folder, digest ?? '', key);
  const checked = key === undefined ? 'unchecked' : 'valid';
  return {
    id: folder.name,
    dir: folder.dir,
    ok: faults.length + unsigned.length === 0,
    seal: digest ?? null,
    signature: !folder.has(FILES.attestation) ? 'none' : unsigned.length > 0 ? 'invalid' : checked,
    faults: [
      ...faults.map((fault) => ({ ...fault, message: describeFault(fault) })),
      ...unsigned.map((message) => ({ path: FILES.attestation, fault: 'signature' as const, message })),
    ],
    ...(faults.length > 0 && { hint: wayOut(folder) }),
  };
}

/** Where suite.json says something else than its sealed runs. One that is not finished may lag behind them. */
function claimFaults(stored: SuiteRecord, sealed: SuiteRecord): Fault[] {
  const claim = (message: string): Fault => ({
    path: SUITE_FILE,
    fault: 'changed',
    message: `${SUITE_FILE} ${message}`,
  });
  const differ = <T>(keys: (keyof T)[], a: T, b: T | undefined): boolean =>
    keys.some((key) => !isDeepStrictEqual(a[key], b?.[key]));
  const trials = new Map(trialsIn(sealed).map((trial) => [trial.id, trial]));
  const wrong = trialsIn(stored).filter((trial) => {
    const truth = trials.get(trial.id);
    return !truth?.unconfirmed && differ(['verdict', 'tests', 'duration_ms', 'usage'], trial, truth);
  });
  const comparable = stored.finished_at !== null && wrong.length === 0 && !sealed.runs.some((one) => one.unconfirmed);
  const totalsDiffer = differ(['trials', 'passed', 'errors', 'verdicts', 'pass_rate'], stored.summary, sealed.summary);
  const listed = new Set(trialsIn(stored).map(({ id }) => id));
  const left = stored.finished_at === null ? [] : trialsIn(sealed).filter(({ id }) => !listed.has(id));
  return [
    ...left.map(({ id }) => claim(`leaves out the sealed run ${id}`)),
    ...wrong.map(({ id }) => claim(`gives ${id} another result than its sealed run`)),
    ...(comparable && totalsDiffer ? [claim('has other totals than its sealed runs')] : []),
  ];
}

/** Audits each run of a suite, and the suite's record against them. */
async function auditSuite(dir: string, options: Options): Promise<AuditResult> {
  if (new RunFolder(dir).state() === 'running') throw inUse(dir);
  const stored = readSuiteFile(dir);
  const runs: AuditResult[] = [];
  for (const folder of runFoldersOf(stored.id, resolve(dir, stored.runs_dir)))
    runs.push(await auditRun(folder, options));
  const present = new Set(runs.map(({ id }) => id));
  const faults: Fault[] = [
    ...claimFaults(stored, withSealedTrials(stored, dir)),
    ...trialsIn(stored)
      .filter(({ id }) => !present.has(id))
      .map(({ id }): Fault => ({ path: id, fault: 'missing', message: `the run ${id} is missing` })),
    ...runs.flatMap(({ id, faults: own }) =>
      own.map((fault) => ({ ...fault, path: `${id}/${fault.path}`, message: `${id}: ${fault.message}` })),
    ),
  ];
  const signature = WORST_FIRST.find((one) => runs.some((run) => run.signature === one)) ?? 'none';
  const hint = `Restore what was changed from a copy. If trials were killed or are missing, run \`dogfood resume ${new RunFolder(dir).argument}\`.`;
  return {
    id: stored.id,
    dir,
    ok: faults.length === 0,
    seal: null,
    signature,
    faults,
    runs,
    ...(faults.length > 0 && { hint }),
  };
}

/** Checks that the evidence of a run or a suite is as it was sealed. It needs no engine. `last` is always one run. */
export async function audit(options: Options): Promise<AuditResult> {
  if (options.key !== undefined) loadPublicKey(options.key);
  const store = findStore(options);
  const suite = options.run === 'last' ? undefined : findSuiteFolder(store, options.run);
  return suite ? auditSuite(suite, options) : auditRun(findRun(store, options.run), options);
}
