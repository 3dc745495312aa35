import { mkdirSync } from 'node:fs';
import { positiveWhole, whole } from '../config/fields.js';
import { connect } from '../context/connect.js';
import { flagValue } from '../context/flags.js';
import { requireGrantsAgain } from '../context/grants.js';
import { localImage } from '../context/images.js';
import { checkNetwork, openSession } from '../context/launcher.js';
import type { Hooks, LaunchOptions, PlaceOptions, SandboxOptions } from '../context/options.js';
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
import { resolveTestFlags } from '../run/plan/fixture-files.js';
import { loadInputs } from '../run/stage/inputs.js';
import { subtree, type Tree } from '../tree/tree.js';
import { flakyTests } from '../verify/outcome.js';
import { tamperedPaths } from '../verify/restore/protection.js';
import { decide } from '../verify/verdict.js';
import type { Verified } from '../verify/verifier.js';
import { checkpointOf } from './diff.js';
import { correctedInputs, storedInputs } from './verify-inputs.js';

export interface VerifyOptions
  extends PlaceOptions,
    SandboxOptions,
    Pick<LaunchOptions, 'providerEnv'>,
    Pick<Hooks, 'signal'> {
  /** An id, a run folder's path, or `last`. */
  run: string;
  /** Other tests than the fixture's. */
  verify?: string | undefined;
  /** A corrected fixture, to judge by in place of the one that the run kept. */
  fixture?: string | undefined;
  /** Other protected paths than the fixture's. */
  protect?: string[] | undefined;
  /** Another image than the run's. It must be on the engine. */
  image?: string | undefined;
  repeat?: string | number | undefined;
  /** Tests the checkpoint after this round; 0 is the untouched fixture. */
  round?: string | number | undefined;
  /** Runs the tests on this machine, on a copy. That executes the subject's code here, unconfined. */
  host?: boolean | undefined;
}

/** `logs` has one for each of `results`, and `log` is that of the result which decided. */
export type VerifyResult = Reverification & { dir: string; log: string; logs: string[] };

export async function audited(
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

function howToGetBack({ provenance, environment }: RunRecord): string {
  if (environment) return howToGetEnvironment(environment);
  const again = provenance.ready_image
    ? `Pull ${provenance.image}`
    : `Check out ${provenance.source_commit}, run \`dogfood build\``;
  return `${again} and verify with --image ${provenance.image}; or \`docker load\` it, or use --host.`;
}

interface WantedImage {
  name: string;
  /** What to do if the engine does not have it. */
  hint: string;
}

/** A tag may have moved since the run, so an image is taken by its id wherever the run recorded one. */
function chooseImage(options: VerifyOptions, tests: TestSettings, record: RunRecord, round?: Round): WantedImage {
  const hint = 'Build or pull it first.';
  if (options.image) return { name: options.image, hint };
  const own = record.environment?.image_id ?? round?.image_id ?? record.provenance.image_id;
  if (!tests.image) return { name: own, hint: howToGetBack(record) };
  if (options.fixture || !record.verify_image_id) return { name: tests.image, hint };
  const instead = `It was ${tests.image} then. To use what has that name now, give --image ${tests.image}.`;
  return { name: record.verify_image_id, hint: instead };
}

async function openPlace(
  scope: Scope,
  settings: Settings,
  { limits, environment }: Pick<Plan, 'limits' | 'environment'>,
  { name: reference, hint }: WantedImage,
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
  const testFlags = resolveTestFlags(options);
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
  requireGrantsAgain(settings, folder.name, plan);
  const snapshots = new Snapshots(folder);
  const checkpoint = number === undefined ? workspace : checkpointOf(folder, snapshots, number);
  const kept = { plan, trees: loadInputs(snapshots).trees, work: checkpoint };
  const inputs =
    options.fixture === undefined
      ? storedInputs(kept, testFlags)
      : await correctedInputs(settings, kept, { folder: options.fixture, testFlags });
  const { tests, trees, work, limits } = inputs;
  const round = record.rounds.find((one) => one.round === number);
  const image = chooseImage(options, tests, record, round);

  return withScope(async (scope) => {
    const place = options.host ? 'host' : await openPlace(scope, settings, { ...plan, limits }, image);
    const earlier = record.rounds.filter((one) => one.round < (number ?? record.rounds.length));
    const request = { tests, trees, place, earlier, signal };
    const untouched = openVerifier(scope, settings, request);
    const changes = findChanges(folder, number ?? record.rounds.length);
    const verifier =
      changes && place !== 'host'
        ? openVerifier(scope, settings, { ...request, place: { ...place, left: { changes } } })
        : untouched;
    const verify_network = settings.verifyNetwork === 'none' || options.host ? undefined : settings.verifyNetwork;
    const asRecorded = tests === plan.tests && !options.image && !options.host && folder.has(FILES.baseline);
    const baseline = asRecorded
      ? folder.readJson(FILES.baseline, baselineSchema)
      : (await untouched.baseline())?.baseline;
    mkdirSync(folder.path(FILES.verifications), { recursive: true });
    const stem = folder.path(`${FILES.verifications}/${newId()}`);
    const all: Verified[] = [];
    const logs = Array.from({ length: repeat }, (_, at) => `${stem}${repeat > 1 ? `-${at + 1}` : ''}.log`);
    for (const log of logs) all.push(await verifier.verify(work, baseline, log));

    const results = all.map(({ verification }) => verification);
    const worst = results.reduce((kept, one) => (kept.outcome === 'passed' ? one : kept));
    const tampered = tamperedPaths(kept.trees.original, kept.work, tests.protect, {
      ...trees,
      testOutput: all[0]?.testOutput,
    });
    const reverification: Reverification = {
      format: FORMAT,
      id: record.id,
      seal,
      verified_at: new Date().toISOString(),
      round: number ?? null,
      image_id: place === 'host' ? null : place.image.id,
      fixture: inputs.fixture,
      protect: tests.protect,
      ...(record.environment && { subject_image_id: record.provenance.image_id, environment: record.environment }),
      ...decide({ tampered, hasTests: true, verification: worst }),
      warnings: [
        ...warnings,
        ...inputs.warnings,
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
    return { ...reverification, dir: folder.dir, log: logs[results.indexOf(worst)] ?? '', logs };
  });
}
