import type { Launcher } from '../../context/launcher.js';
import type { Hooks } from '../../context/options.js';
import { digestOf } from '../../core/digest.js';
import { stopwatch } from '../../core/pace.js';
import { VERSION } from '../../core/version.js';
import { FILES } from '../../evidence/store/folder.js';
import { createRunFolder, newId } from '../../evidence/store/runs.js';
import { FORMAT } from '../../record/common.js';
import type { RunRecord, RunResult } from '../../record/run.js';
import { removeTree } from '../../tree/remove.js';
import { treeDigest } from '../../tree/tree.js';
import { conduct } from '../execute.js';
import { ActiveRun } from '../recorder.js';
import { checkEntrypoint } from '../rounds/subject.js';
import { testImage } from '../rounds/tests.js';
import { keepInputs, stage } from '../stage/stage.js';
import { type FixtureFiles, readFixtureFiles, startingTree } from './fixture-files.js';
import type { Task } from './task.js';

/** What a record says until its run has a verdict, so that one whose launcher is killed never reads as a success. */
export function unfinished(launcher: Launcher, task: Pick<Task, 'grants'>): Pick<RunRecord, Unfinished> {
  const { name, version, apiVersion } = launcher.engineInfo;
  return {
    verdict: 'incomplete',
    reasons: [{ code: 'interrupted', message: 'the run has not finished: it is live, or its launcher was killed' }],
    warnings: [],
    finished_at: null,
    signal: undefined,
    launcher: { version: VERSION, node: process.version, platform: `${process.platform}-${process.arch}` },
    engine: { name, version, api_version: apiVersion },
    provenance: launcher.provenance,
    forwarded_env: Object.keys(task.grants.forwarded),
  };
}
type Unfinished =
  | 'verdict'
  | 'reasons'
  | 'warnings'
  | 'finished_at'
  | 'signal'
  | 'launcher'
  | 'engine'
  | 'provenance'
  | 'forwarded_env';

function fixtureDigest({ fixture }: Task, { original, hidden, solution }: FixtureFiles): string {
  const { prompt, git, verify, expect, rounds, script } = fixture;
  const trees = [original, hidden, solution].map((tree) => tree && treeDigest(tree));
  return digestOf([trees, prompt, git, verify, expect, rounds, script?.text]);
}

function firstRecord(id: string, launcher: Launcher, task: Task, materials: FixtureFiles): RunRecord {
  const { fixture, plan, options } = task;
  return {
    format: FORMAT,
    id,
    ...unfinished(launcher, task),
    started_at: new Date().toISOString(),
    fixture: { name: fixture.name, digest: fixtureDigest(task, materials), in_place: options.workspace !== undefined },
    prompt: plan.prompt,
    command: [],
    vars: plan.invocation.vars,
    isolation: null,
    rounds: [],
    baseline: null,
    tests: null,
    verification: null,
    changes: { added: [], modified: [], deleted: [] },
    tampered: [],
    credentials_found: [],
    uncollected: [],
    resumes: [],
    timings: { total_ms: 0, image_ms: launcher.imageMs, stage_ms: 0, subject_ms: 0, verify_ms: 0 },
  };
}

/** Makes one run of a planned task. It throws only before the run's folder exists. */
export async function startRun(launcher: Launcher, task: Task, hooks: Hooks, given?: FixtureFiles): Promise<RunResult> {
  const { setup, session } = launcher;
  const { fixture, options, grants, subjectConfig } = task;
  const materials = given ?? (await readFixtureFiles(setup.home, fixture, options, hooks.signal));
  if (!options.shell) checkEntrypoint(launcher, task.plan.invocation.command);
  await testImage(launcher, materials.tests);
  const original = await startingTree(materials.original, fixture, setup.home, session);
  hooks.signal?.throwIfAborted();

  const folder = createRunFolder(setup.home, options.runId ?? newId());
  const record = firstRecord(folder.name, launcher, task, materials);
  const plan = { ...task.plan, tests: materials.tests };
  const inPlace = record.fixture.in_place ? fixture.workspace : undefined;
  const run = new ActiveRun({
    launcher,
    folder,
    record,
    plan,
    grants,
    hooks,
    subjectConfig,
    inPlace,
    shell: options.shell,
  });
  const result = await conduct(run, async (bench) => {
    const elapsed = stopwatch();
    run.write(FILES.provenance, launcher.provenance);
    run.emit({ type: 'run.started', id: record.id, fixture: fixture.name, provenance: launcher.provenance });
    for (const warning of [...launcher.warnings, ...task.warnings]) run.warn(warning);
    const trees = await keepInputs(run, bench, { ...materials, original });
    record.timings.stage_ms = elapsed();
    await stage(run, trees);
    return trees;
  });
  if (options.remove && !result.signal) await removeTree(folder.dir);
  return result;
}
