import { mkdirSync } from 'node:fs';
import { requireGrantsAgain } from '../../context/grants.js';
import type { Parsed } from '../../context/options.js';
import { resolveSettings } from '../../context/settings.js';
import { openVerifier, type VerifierRequest } from '../../context/verifier.js';
import { withScope } from '../../core/async/scope.js';
import { writeJson } from '../../core/disk/files.js';
import { usageError } from '../../core/errors.js';
import { lostNetworkWarnings, placeWarnings, serviceWarnings } from '../../environment/notes.js';
import { FILES } from '../../evidence/store/folder.js';
import { newId } from '../../evidence/store/runs.js';
import type { VERIFY } from '../../options/commands/running.js';
import { valuesIn } from '../../options/declare.js';
import { TESTS } from '../../options/task.js';
import { FORMAT } from '../../record/common.js';
import type { Reverification } from '../../record/run/reverification.js';
import type { Round, RunRecord } from '../../record/run/run.js';
import { baselineSchema, type Verification } from '../../record/run/tests.js';
import { reachVerdict } from '../../verdict/verdict.js';
import { flakyTests } from '../../verify/outcome.js';
import { tamperedPaths } from '../../verify/restore/protection.js';
import type { Verified } from '../../verify/verifier.js';
import { correctedInputs, keptEnvironmentWarnings, storedInputs } from './inputs.js';
import { chooseImage, openKeptRun, openPlace, stateAfter } from './kept-run.js';

/** `logs` has one for each of `results`, and `log` is that of the result which decided. */
export type VerifyResult = Reverification & { dir: string; log: string; logs: string[] };

function agreement(record: RunRecord, round: Round | undefined, results: Verification[]): boolean | null {
  const counts = round ? round.tests : record.tests;
  const outcome = round && round !== record.rounds.at(-1) ? undefined : record.verification?.outcome;
  if (!counts) return null;
  const same = ({ counts: now, outcome: result }: Verification): boolean =>
    now.passed === counts.passed && now.failed === counts.failed && result === (outcome ?? result);
  return results.every(same);
}

/** Runs a sealed run's tests again. It adds a result under verifications/, and changes nothing else. */
export async function verify(options: Parsed<typeof VERIFY>): Promise<VerifyResult> {
  const { signal, repeat = 1, round: number } = options;
  const settings = resolveSettings(options);
  const testFlags = valuesIn(TESTS, options);
  const { folder, record, seal, kept, warnings } = await openKeptRun(settings, options.run, number);
  const { plan } = kept;
  if (options.host && plan.environment?.root) {
    throw usageError(
      'bad_flag',
      'what root changed can only be tested in a container',
      'Drop --host, and add --allow-root.',
    );
  }
  requireGrantsAgain(settings, folder.name, plan);
  const inputs =
    options.fixture === undefined
      ? storedInputs(kept, testFlags)
      : await correctedInputs(settings, kept, { folder: options.fixture, testFlags });
  const { tests, trees, work, limits } = inputs;
  const round = record.rounds.find((one) => one.round === number);
  const image = chooseImage(options, tests, record, number);

  return withScope(async (scope) => {
    const place = options.host ? 'host' : await openPlace(scope, settings, { ...plan, limits }, image);
    if (place !== 'host' && inputs.fixture && !options.image && !tests.image) {
      warnings.push(
        ...(await keptEnvironmentWarnings({ settings, images: place.images }, inputs.environment, { plan, record })),
      );
    }
    const { earlier, changes } = stateAfter(folder, record, number);
    const request: VerifierRequest = { tests, trees, place, earlier, signal };
    const untouched = openVerifier(scope, settings, request);
    const verifier =
      changes && place !== 'host'
        ? openVerifier(scope, settings, {
            ...request,
            place: { ...place, left: { changes, programs: record.environment?.system_changes?.programs } },
          })
        : untouched;
    const verify_network = settings.verifyNetwork === 'none' || options.host ? undefined : settings.verifyNetwork;
    const asRecorded = tests === plan.tests && !options.image && !options.host && folder.has(FILES.baseline);
    const baseline = asRecorded
      ? folder.readJson(FILES.baseline, baselineSchema)
      : (await untouched.baseline?.())?.baseline;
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
      ...(await reachVerdict({ tampered, protect: tests.protect, hasTests: true, verification: worst })),
      warnings: [
        ...warnings,
        ...inputs.warnings,
        ...worst.warnings,
        ...placeWarnings({ ...record, verify_network }),
        ...serviceWarnings(record.environment),
        ...(options.host ? [] : lostNetworkWarnings(record, verify_network)),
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
