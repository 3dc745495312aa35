import { mkdirSync } from 'node:fs';
import { name, positiveWhole, whole } from '../config/fields.js';
import { connect } from '../context/connect.js';
import { flagValue } from '../context/flags.js';
import { requireGrantsAgain } from '../context/grants.js';
import { localImage } from '../context/images.js';
import { checkNetwork, openSession } from '../context/launcher.js';
import type { Hooks, PlaceOptions, SandboxOptions } from '../context/options.js';
import { resolveSettings, type Settings } from '../context/settings.js';
import { openVerifier, type VerifierRequest } from '../context/verifier.js';
import { usageError } from '../core/errors.js';
import { writeJson } from '../core/files.js';
import { type Scope, withScope } from '../core/scope.js';
import { listSome } from '../core/text.js';
import { placeWarnings, serviceWarnings } from '../environment/notes.js';
import { findChanges } from '../environment/root/changes.js';
import { brokenSeal, checkSeal } from '../evidence/seal/audit.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { inUse } from '../evidence/store/lock.js';
import { findRun, newId } from '../evidence/store/runs.js';
import { FORMAT, type Note } from '../record/common.js';
import { type Plan, planSchema } from '../record/plan.js';
import type { Reverification } from '../record/reverification.js';
import type { Round, RunRecord } from '../record/run.js';
import { baselineSchema, type TestSettings, type Verification } from '../record/tests.js';
import { howToGetEnvironment } from '../run/plan/environment.js';
import { TEST_TIMEOUT_MS } from '../run/plan/fixture-files.js';
import { loadInputs } from '../run/stage/inputs.js';
import { subtree, type Tree } from '../tree/tree.js';
import { flakyTests } from '../verify/outcome.js';
import { tamperedPaths } from '../verify/restore/protection.js';
import { decide } from '../verify/verdict.js';
import type { Verified } from '../verify/verifier.js';
import { checkpointOf } from './diff.js';

export interface VerifyOptions extends PlaceOptions, SandboxOptions, Pick<Hooks, 'signal'> {
  /** An id, a run folder's path, or `last`. */
  run: string;
  /** Other tests than the fixture's. */
  verify?: string | undefined;
  /** Another image than the run's. It must be on the engine. */
  image?: string | undefined;
  repeat?: string | number | undefined;
  /** Tests the checkpoint after this round; 0 is the untouched fixture. */
  round?: string | number | undefined;
  /** Runs the tests on this machine, on a copy. That executes the subject's code here, unconfined. */
  host?: boolean | undefined;
}

export type VerifyResult = Reverification & { dir: string; log: string };

async function audited(
  folder: RunFolder,
  signal?: AbortSignal,
): Promise<{ seal: string; workspace: Tree; warnings: Note[] }> {
  if (folder.state() === 'running') throw inUse(folder.dir);
  const { digest = '', faults, tree } = await checkSeal(folder, signal);
  const grave = faults.filter(({ fault }) => fault !== 'added');
  if (grave.length > 0) throw brokenSeal(folder, grave);
  const message = `added since the seal, and left out: ${listSome(faults.map(({ path }) => path))}`;
  return {
    seal: digest,
    workspace: subtree(tree, 'workspace'),
    warnings: faults.length > 0 ? [{ code: 'files_added', message }] : [],
  };
}

function chooseTests({ tests, protect }: Plan, command: string | undefined): TestSettings {
  if (command !== undefined && command !== tests?.command)
    return { timeout_ms: TEST_TIMEOUT_MS, protect, ...tests, command, report: undefined };
  if (tests) return tests;
  throw usageError('no_tests', 'this run has no tests', 'Name some with --verify CMD.');
}

function howToGetBack({ provenance, environment }: RunRecord): string {
  if (environment) return howToGetEnvironment(environment);
  const again = provenance.ready_image
    ? `Pull ${provenance.image}`
    : `Check out ${provenance.source_commit}, run \`dogfood build\``;
  return `${again} and verify with --image ${provenance.image}; or \`docker load\` it, or use --host.`;
}

async function openPlace(
  scope: Scope,
  settings: Settings,
  { limits, environment }: Plan,
  { name: reference, hint }: { name: string; hint: string },
): Promise<VerifierRequest['place']> {
  const { images, backend } = connect(scope, settings.project.sandbox);
  const image = await localImage(images, reference, hint);
  await checkNetwork(backend, settings.verifyNetwork);
  return { image, limits, environment, session: await openSession(scope, backend, settings) };
}

function agreement(record: RunRecord, round: Round | undefined, results: Verification[]): boolean | null {
  const counts = round ? round.tests : record.tests;
  const outcome = round && round !== record.rounds.at(-1) ? undefined : record.verification?.outcome;
  if (!counts) return null;
  const same = ({ counts: now, outcome: result }: Verification): boolean =>
    now.passed === counts.passed && now.failed === counts.failed && result === (outcome ?? result);
  return results.every(same);
}

/** Runs a sealed run's tests again. It adds a result under verifications/, and changes nothing else. */
export async function verify(options: VerifyOptions): Promise<VerifyResult> {
  const { signal } = options;
  const settings = resolveSettings(options);
  const repeat = flagValue(positiveWhole, options.repeat, '--repeat') ?? 1;
  const number = flagValue(whole, options.round, '--round');
  if (options.host && options.image) throw usageError('bad_flag', '--host uses no image', 'Drop --image or --host.');
  const folder = findRun(settings.store, options.run);
  const record = folder.record();
  const { seal, workspace, warnings } = await audited(folder, signal);
  const plan = folder.readJson(FILES.plan, planSchema);
  if (options.host && plan.environment?.root) {
    throw usageError(
      'bad_flag',
      'what root changed can only be tested in a container',
      'Drop --host, and add --allow-root.',
    );
  }
  requireGrantsAgain(settings, folder.name, plan.environment);
  const tests = chooseTests(plan, flagValue(name, options.verify?.trim(), '--verify'));
  const snapshots = new Snapshots(folder);
  const { trees } = loadInputs(snapshots);
  const tree = number === undefined ? workspace : checkpointOf(folder, snapshots, number);
  const round = record.rounds.find((one) => one.round === number);
  const image = {
    name: options.image ?? tests.image ?? record.environment?.image_id ?? round?.image_id ?? record.provenance.image_id,
    hint: options.image ? 'Build or pull it first.' : howToGetBack(record),
  };

  return withScope(async (scope) => {
    const place = options.host ? 'host' : await openPlace(scope, settings, plan, image);
    const untouched = openVerifier(scope, settings, { tests, trees, place, signal });
    const changes = findChanges(folder, number ?? record.rounds.length);
    const verifier =
      changes && place !== 'host'
        ? openVerifier(scope, settings, { tests, trees, place: { ...place, left: { changes } }, signal })
        : untouched;
    const verify_network = settings.verifyNetwork === 'none' || options.host ? undefined : settings.verifyNetwork;
    const asRecorded = tests === plan.tests && !options.image && !options.host && folder.has(FILES.baseline);
    const baseline = asRecorded
      ? folder.readJson(FILES.baseline, baselineSchema)
      : (await untouched.baseline()).baseline;
    mkdirSync(folder.path(FILES.verifications), { recursive: true });
    const stem = folder.path(`${FILES.verifications}/${newId()}`);
    const all: Verified[] = [];
    while (all.length < repeat) all.push(await verifier.verify(tree, baseline, `${stem}.log`));

    const results = all.map(({ verification }) => verification);
    const worst = results.reduce((kept, one) => (kept.outcome === 'passed' ? one : kept));
    const tampered = tamperedPaths(trees.original, tree, plan.protect, { ...trees, testOutput: all[0]?.testOutput });
    const reverification: Reverification = {
      format: FORMAT,
      id: record.id,
      seal,
      verified_at: new Date().toISOString(),
      round: number ?? null,
      image_id: place === 'host' ? null : place.image.id,
      ...(record.environment && { subject_image_id: record.provenance.image_id, environment: record.environment }),
      ...decide({ tampered, hasTests: true, verification: worst }),
      warnings: [
        ...warnings,
        ...worst.warnings,
        ...placeWarnings({ ...record, verify_network }),
        ...serviceWarnings(record.environment),
      ],
      recorded_verdict: record.verdict,
      agrees: number === 0 || tests !== plan.tests ? null : agreement(record, round, results),
      flaky: flakyTests(all),
      tests: worst.counts,
      results,
    };
    writeJson(`${stem}.json`, reverification);
    return { ...reverification, dir: folder.dir, log: `${stem}.log` };
  });
}
