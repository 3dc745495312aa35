import { mkdirSync, renameSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { discoverFixtures } from '../config/discover.js';
import { resolveSettings } from '../context/settings.js';
import { DogfoodError } from '../core/errors.js';
import { writeJson } from '../core/files.js';
import { type Scope, withScope } from '../core/scope.js';
import { lock, unlock } from '../evidence/store/lock.js';
import { prepareStore } from '../evidence/store/paths.js';
import { newId } from '../evidence/store/runs.js';
import { markUnstarted, unstartedSince } from '../evidence/store/unstarted.js';
import { valuesIn } from '../options/declare.js';
import { TASK } from '../options/task.js';
import { FORMAT } from '../record/common.js';
import { SUITE_FILE } from '../record/places.js';
import { type Design, type SuiteRecord, type SuiteResult, suiteSettingsSchema } from '../record/suite.js';
import { summarize } from '../stats/summarize.js';
import { openBuild } from './builds.js';
import { designFrom } from './design.js';
import { checkStoredPaths, failedFixtures } from './failed.js';
import type { SuiteOptions, TrialOptions } from './options.js';
import { type LaunchedSuite, launchSuite, planSuite, type SuitePlan } from './plan.js';
import { SuiteRecorder } from './recorder.js';
import { findRecorded, type RecordedSuite } from './replay.js';
import { checkMeasurable } from './total-cost.js';
import { runTrials } from './trials.js';

interface NewSuite
  extends Pick<SuiteRecord, 'id' | 'started_at' | 'pair' | 'unsupported' | 'failed_in' | 'confirmation'> {
  design: Design;
  options: TrialOptions;
  recorded: RecordedSuite | undefined;
}

function openRecorder(
  scope: Scope,
  { plan, launcher, subject }: LaunchedSuite,
  { id, started_at, pair, unsupported, failed_in, confirmation, design, options, recorded }: NewSuite,
): SuiteRecorder {
  const { store, masker } = launcher.settings;
  const dir = join(store.suites, id);
  const from = (path: string): string => relative(dir, resolve(path));
  const { promptFile, config, script, onDivergence: on_divergence = 'continue' } = options;
  const record: SuiteRecord = {
    format: FORMAT,
    id,
    started_at,
    finished_at: null,
    runs_dir: from(store.runs),
    build: plan.build.name,
    provenance: subject.provenance,
    pair,
    fixtures: plan.fixtures.map(({ name, path, digest }) => ({ name, path: from(path), digest })),
    unsupported: unsupported?.length ? unsupported : undefined,
    failed_in,
    ...design,
    settings: suiteSettingsSchema.parse(options),
    files: { prompt: promptFile && from(promptFile), config: config && from(config), script: script && from(script) },
    replay: recorded && { of: recorded.id, path: from(recorded.dir), on_divergence },
    plans_digest: plan.plansDigest,
    planned: plan.trials.length,
    summary: summarize([]),
    runs: [],
    set_aside: [],
    confirmation,
  };
  // Made elsewhere and moved, so that a kill leaves a whole suite or none.
  const draft = launcher.session.scratch.newFolder();
  lock(draft);
  writeJson(join(draft, SUITE_FILE), masker.record(record));
  mkdirSync(store.suites, { recursive: true });
  renameSync(draft, dir);
  scope.defer(() => unlock(dir));
  return new SuiteRecorder(dir, record, masker);
}

interface StartOptions extends SuiteOptions {
  /** The suites that `failed` names. */
  earlier?: SuiteResult[] | undefined;
  confirm?: boolean | undefined;
  /** For when neither `repeat` nor a replayed suite says. */
  usualRepeat?: number | undefined;
}

/** A whole suite, or two side by side: check everything, build, open the records, run the trials. */
export function startSuites(builds: [string] | [string, string], given: StartOptions): Promise<SuiteResult[]> {
  return withScope(async (scope) => {
    const current = resolveSettings(given);
    const recorded = given.replay === undefined ? undefined : findRecorded(current.store, given.replay);
    const design = designFrom({ ...given, repeat: given.repeat ?? recorded?.repeat ?? given.usualRepeat });
    const options = valuesIn(TASK, given);
    const { fixtures: paths = [], earlier } = given;
    const { fixtures, unsupported, warnings } = earlier ? failedFixtures(earlier, paths) : discoverFixtures(paths);
    // Shards must agree on the order, however their paths were given.
    fixtures.sort((a, b) => (a.name < b.name ? -1 : 1));
    const { store } = current;
    const [started_at, unstartedBefore] = [new Date().toISOString(), unstartedSince(store)];
    markUnstarted(store, started_at);
    const plans: SuitePlan[] = [];
    try {
      for (const name of builds) {
        const plan = await planSuite(await openBuild(scope, current, name), fixtures, design, options, recorded);
        if (earlier && paths.length === 0) checkStoredPaths(earlier, plan);
        checkMeasurable(plan, design.max_total_cost);
        plans.push({ ...plan, warnings: [...warnings, ...plan.warnings] });
      }
    } catch (error) {
      // A command that was refused is not the last suite.
      if (error instanceof DogfoodError && error.kind === 'usage') markUnstarted(store, unstartedBefore);
      throw error;
    }
    prepareStore(store);
    markUnstarted(store, started_at);

    const launched: LaunchedSuite[] = [];
    for (const plan of plans) launched.push(await launchSuite(scope, plan));
    given.signal?.throwIfAborted();

    const stem = `suite-${newId()}`;
    const pair = builds.length > 1 ? { a: `${stem}-a`, b: `${stem}-b` } : undefined;
    const common = {
      started_at,
      pair,
      unsupported,
      failed_in: earlier?.map(({ id }) => id).join(),
      design,
      options,
      recorded,
    };
    const sides = launched.map((suite, index) => {
      const id = (index === 0 ? pair?.a : pair?.b) ?? stem;
      const confirmation = pair && given.confirm ? { pair, planned: 0, runs: [] } : undefined;
      return { ...suite, recorder: openRecorder(scope, suite, { ...common, id, confirmation }) };
    });
    if (unstartedSince(store) === started_at) markUnstarted(store, undefined);
    return runTrials(sides, design.jobs, given);
  });
}
