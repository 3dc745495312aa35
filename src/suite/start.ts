import { mkdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { discoverFixtures } from '../config/discover.js';
import type { Launcher } from '../context/launcher.js';
import { resolveSettings } from '../context/settings.js';
import { type Scope, withScope } from '../core/scope.js';
import { lock, unlock } from '../evidence/store/lock.js';
import { newId } from '../evidence/store/runs.js';
import { FORMAT } from '../record/common.js';
import { type Design, type SuiteRecord, type SuiteResult, suiteSettingsSchema } from '../record/suite.js';
import { summarize } from '../stats/summarize.js';
import { openBuild } from './builds.js';
import { designFrom } from './design.js';
import type { SuiteOptions, TrialOptions } from './options.js';
import { launch, planSuite, type SuitePlan } from './plan.js';
import { SuiteRecorder } from './recorder.js';
import { play, type Side } from './trials.js';

function trialOptionsIn(options: SuiteOptions): TrialOptions {
  const { prompt, promptFile, verify, protect, config, vars, timeout, rounds, context, script } = options;
  return { prompt, promptFile, verify, protect, config, vars, timeout, rounds, context, script };
}

interface Birth extends Pick<SuiteRecord, 'id' | 'pair'> {
  design: Design;
  options: TrialOptions;
}

function openLedger(
  scope: Scope,
  lineup: SuitePlan,
  launcher: Launcher,
  { id, pair, design, options }: Birth,
): SuiteRecorder {
  const { home, masker } = launcher.setup;
  const dir = join(home.suites, id);
  const from = (path: string): string => relative(dir, resolve(path));
  const { promptFile, config, script } = options;
  const record: SuiteRecord = {
    format: FORMAT,
    id,
    started_at: new Date().toISOString(),
    finished_at: null,
    runs_dir: from(home.runs),
    build: lineup.build.name,
    provenance: launcher.provenance,
    pair,
    fixtures: lineup.fixtures.map(({ name, path, digest }) => ({ name, path: from(path), digest })),
    ...design,
    settings: suiteSettingsSchema.parse(options),
    files: { prompt: promptFile && from(promptFile), config: config && from(config), script: script && from(script) },
    plans_digest: lineup.plansDigest,
    planned: lineup.trials.length,
    summary: summarize([]),
    runs: [],
    set_aside: [],
  };
  mkdirSync(dir, { recursive: true });
  lock(dir);
  scope.defer(() => unlock(dir));
  return new SuiteRecorder(dir, record, masker);
}

/** The story of a suite, or of two side by side: check everything, build, open the records, play. */
export function beginSuites(builds: [string] | [string, string], given: SuiteOptions): Promise<SuiteResult[]> {
  return withScope(async (scope) => {
    const today = resolveSettings({ ...given, onEvent: undefined });
    const design = designFrom(given);
    const options = trialOptionsIn(given);
    const { fixtures, warnings } = discoverFixtures(given.fixtures);
    // Shards must agree on the order, however their paths were given.
    fixtures.sort((a, b) => (a.name < b.name ? -1 : 1));
    const lineups: SuitePlan[] = [];
    for (const name of builds) {
      const lineup = await planSuite(await openBuild(scope, today, name), fixtures, design, options);
      lineups.push({ ...lineup, warnings: [...warnings, ...lineup.warnings] });
    }

    const launched: Omit<Side, 'ledger'>[] = [];
    for (const lineup of lineups) launched.push({ lineup, launcher: await launch(scope, lineup) });
    given.signal?.throwIfAborted();

    const stem = `suite-${newId()}`;
    const pair = builds.length > 1 ? { a: `${stem}-a`, b: `${stem}-b` } : undefined;
    const sides = launched.map(({ lineup, launcher }, index) => {
      const id = (index === 0 ? pair?.a : pair?.b) ?? stem;
      return { lineup, launcher, ledger: openLedger(scope, lineup, launcher, { id, pair, design, options }) };
    });
    return play(sides, design.jobs, given);
  });
}
