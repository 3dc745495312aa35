import { duration, positiveWhole } from '../config/fields.js';
import { existingFolder } from '../config/project.js';
import { localImage, openLauncher, type Subject } from '../context/launcher.js';
import type { LaunchOptions, TaskOptions } from '../context/options.js';
import { flagValue, resolveSettings } from '../context/settings.js';
import { usageError } from '../core/errors.js';
import { withScope } from '../core/scope.js';
import { plural } from '../core/text.js';
import type { Engine } from '../engine/types.js';
import { brokenSeal, checkSeal } from '../evidence/seal/audit.js';
import { Snapshots } from '../evidence/snapshots/snapshots.js';
import { FILES, type RunFolder, SUBJECT_FOLDERS } from '../evidence/store/folder.js';
import { archive } from '../evidence/store/history.js';
import { holderOf, inUse, LIVE, lock } from '../evidence/store/lock.js';
import { findRun } from '../evidence/store/runs.js';
import { type Plan, planSchema } from '../record/plan.js';
import type { RunRecord, RunResult } from '../record/run.js';
import { conduct } from '../run/execute.js';
import { refuseEngineSocket } from '../run/plan/fixture-files.js';
import { grant } from '../run/plan/grants.js';
import { unfinished } from '../run/plan/plan.js';
import { checkStartable, chooseScript } from '../run/plan/task.js';
import { ActiveRun } from '../run/recorder.js';
import { isFinished } from '../run/rounds/progress.js';
import { loadTestTrees, type Workbench } from '../run/stage/folders.js';
import { stage } from '../run/stage/stage.js';
import { LABEL } from '../sandbox/docker/labels.js';
import { removeTree } from '../tree/remove.js';
import type { TestTrees } from '../verify/verifier.js';

export interface ResumeOptions extends LaunchOptions, Pick<TaskOptions, 'workspace' | 'timeout' | 'script' | 'rounds'> {
  /** An id, a run folder's path, or `last`. */
  run: string;
}

/** Refuses a run that is live or altered. One with no seal must bear the lock of a launcher that died. */
async function checkResumable(folder: RunFolder, signal?: AbortSignal): Promise<void> {
  if (folder.state() === 'running') throw inUse(folder.dir);
  if (folder.has(FILES.seal) || !holderOf(folder.dir)) {
    const { faults } = await checkSeal(folder, signal);
    if (faults.length > 0) throw brokenSeal(folder, faults);
  }
  // This throws on a link, which would otherwise be mounted or written through.
  for (const name of [LIVE, ...SUBJECT_FOLDERS, ...Object.values(FILES)]) folder.path(name);
  if (!new Snapshots(folder).has('round-0')) {
    const hint = `Nothing is lost: remove it with \`dogfood rm ${folder.name}\`, and run again.`;
    throw usageError('not_resumable', `${folder.name} was cut off before it had kept its fixture`, hint);
  }
}

/** Whether the run came to an end of its own, rather than being cut off. */
function ranItsCourse(folder: RunFolder, { signal, verdict }: RunRecord): boolean {
  return folder.state() === 'finished' && signal === undefined && verdict !== 'error';
}

/** `--rounds` is the new total. Without it, a run that used up its rounds gets as many again. */
function roundsAllowed({ rounds }: Plan, done: number, ended: boolean, flag: ResumeOptions['rounds']): number {
  const asked = flagValue(positiveWhole, flag, '--rounds');
  if (asked !== undefined && asked <= done) {
    const hint = `--rounds is the total for the whole run: give ${done + 1} or more.`;
    throw usageError('bad_flag', `the run already has ${plural(done, 'round')}`, hint);
  }
  if (rounds.prompts) return Math.min(asked ?? (ended ? Infinity : rounds.max), rounds.prompts.length);
  return asked ?? (ended && done >= rounds.max ? done + rounds.max : rounds.max);
}

function placeOfWork({ fixture }: RunRecord, workspace: string | undefined): string | undefined {
  if (fixture.in_place !== (workspace !== undefined)) {
    const hint = fixture.in_place ? 'Name that folder again, with --workspace DIR.' : 'Drop --workspace.';
    throw usageError('bad_flag', `this run worked ${fixture.in_place ? 'in place' : 'on a copy'}`, hint);
  }
  const folder = workspace && existingFolder(workspace, '--workspace');
  if (folder) refuseEngineSocket(folder);
  return folder;
}

async function sameSubject(engine: Engine, { provenance }: RunRecord): Promise<Subject> {
  const hint = 'Load it again, or resume with --build or --image to go on with another build.';
  return { image: await localImage(engine, provenance.image_id, hint), provenance, warnings: [] };
}

/** The container of a killed launcher may still be writing to the workspace. */
async function evict(engine: Engine, owner: string): Promise<void> {
  for (const resource of await engine.list(`${LABEL.owner}=${owner}`)) await engine.remove(resource);
}

async function restore(run: ActiveRun, bench: Workbench): Promise<TestTrees> {
  const trees = loadTestTrees(bench.snapshots);
  bench.original = trees.original;
  bench.checkpointed = trees.original;
  for (const { type } of run.folder.events()) if (type === 'workspace.staged') return trees;
  await removeTree(run.folder.path('workspace'));
  await stage(run, trees);
  return trees;
}

/** Continues a run from its files as they were left. One with nothing left to do is returned as it is. */
export async function resumeRun(options: ResumeOptions): Promise<RunResult> {
  const setup = resolveSettings(options);
  const folder = findRun(setup.home, options.run);
  await checkResumable(folder, options.signal);
  const before = folder.record();
  const stored = folder.readJson(FILES.plan, planSchema);
  const rounds = before.rounds.filter(isFinished);
  const ended = ranItsCourse(folder, before);
  const succeeded = before.verdict === 'passed' && !stored.rounds.prompts;
  if (folder.state() === 'finished' && (succeeded || before.verdict === 'tampered')) return folder.result();
  const max = roundsAllowed(stored, rounds.length, ended, options.rounds);
  if (ended && max <= rounds.length) return folder.result();

  const timeout_ms = flagValue(duration, options.timeout, '--timeout') ?? stored.limits.timeout_ms;
  const own = stored.script === undefined ? undefined : { file: folder.path(FILES.plan), text: stored.script };
  const scripted = await chooseScript(setup, options.script, own);
  const plan = {
    ...stored,
    limits: { ...stored.limits, timeout_ms },
    rounds: { ...stored.rounds, max },
    script: scripted?.text,
  };
  const grants = grant(setup, scripted?.script, plan.budget);
  checkStartable(plan, grants, true);
  const inPlace = placeOfWork(before, options.workspace);
  const subjectConfig = folder.has(FILES.subjectConfig) ? folder.read(FILES.subjectConfig) : undefined;

  return withScope(async (scope) => {
    const another = options.build || options.image !== undefined;
    const launcher = await openLauncher(scope, setup, another ? undefined : (engine) => sameSubject(engine, before));
    const dead = holderOf(folder.dir);
    if (dead?.state === 'dead') await evict(launcher.session.engine, dead.owner);
    if (JSON.stringify(folder.record()) !== JSON.stringify(before)) throw inUse(folder.dir);
    lock(folder.dir);
    archive(folder);
    // Another image may have other test runners, so what it requires is found out anew.
    if (launcher.image.id !== before.provenance.image_id) await removeTree(folder.path(FILES.baseline));

    const resumption = {
      at: new Date().toISOString(),
      after_round: rounds.length,
      previous_image_id: before.provenance.image_id,
    };
    const record = { ...before, ...unfinished(launcher, { grants }), rounds, resumes: [...before.resumes, resumption] };
    const run = new ActiveRun({ launcher, folder, record, plan, grants, hooks: options, subjectConfig, inPlace });
    const prepare = (bench: Workbench): Promise<TestTrees> => {
      run.write(FILES.plan, plan);
      run.write(FILES.provenance, launcher.provenance);
      run.emit({ type: 'run.resumed', id: record.id, after_round: rounds.length });
      for (const warning of [...launcher.warnings, ...grants.warnings]) run.warn(warning);
      for (const name of before.forwarded_env.filter((one) => !setup.providerEnv.includes(one))) {
        run.warn({
          code: 'not_forwarded',
          message: `${name} was forwarded before, and is not now`,
          hint: 'Give --provider-env.',
        });
      }
      return restore(run, bench);
    };
    return conduct(run, prepare, ended ? rounds.length : 0);
  });
}
