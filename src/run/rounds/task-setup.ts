// What must be done in the subject's container before the subject starts.
import { randomUUID } from 'node:crypto';
import { expandVariables } from '../../config/harbor/variables.js';
import { brokenError } from '../../core/errors.js';
import type { HarborGrader } from '../../record/run/grader.js';
import { PROFILES, profileOf } from '../../sandbox/profiles.js';
import { DEFINE_REMOVE } from '../../sandbox/races.js';
import { asShellLines, runSetupSteps, type SetupStep } from '../../sandbox/setup.js';
import type { Halt, Supervision } from '../../sandbox/supervise.js';
import { type Process, type Sandbox, type SandboxSpec, STATE } from '../../sandbox/types.js';
import { removeTree } from '../../tree/remove.js';
import { EMPTY_TREE } from '../../tree/tree.js';
import { makeFolder } from '../../tree/write.js';
import { readUntrusted } from '../../verify/results/untrusted-files.js';
import { HOOKS_FOLDER } from '../../verify/runner/types.js';
import { containerOf, restartSteps, startSteps } from '../../verify/script/container.js';
import { filesFor, stepIn, TESTS } from '../../verify/script/layout.js';
import { ACTIVATE_CONDA, stepSetup, uploadSteps } from '../../verify/script/setup.js';
import type { TestTrees } from '../../verify/verifier.js';
import type { RunContext } from '../open.js';
import { addFiles, writeInto } from '../stage/folders.js';
import type { Preparation } from '../subjects/types.js';
import { prepareExtras } from './extras.js';
import { installPrograms } from './fake-programs.js';
import { endSubject, NOTE_PID } from './time-limit.js';

/** In the state folder until the set-up has succeeded. It holds a token that the subject never sees, so cannot forge. */
const PENDING = '.setup-pending';
/** This comes before PATH is changed, so that the subject's program is not taken from the task. */
const FIND_SUBJECT = 'program=$(command -v "$1") && shift && set -- "$program" "$@"';
/** For a container that an earlier step's tests have been in. */
const REMOVE_TESTS: SetupStep = {
  name: 'removal of the tests',
  script: `${DEFINE_REMOVE}; remove ${TESTS} ${HOOKS_FOLDER}`,
  workdir: '/',
};

export interface TaskSetup extends Pick<SandboxSpec, 'user' | 'temporary'> {
  env: Record<string, string>;
  /** Does the set-up in a sandbox that has a system. It throws if that fails. */
  runIn(sandbox: Sandbox, onOutput: Supervision['onOutput']): Promise<void>;
  /** Puts the rest of it in front of the subject's command. */
  wrap(argv: string[]): string[];
  /** Ends the subject early. */
  end(sandbox: Sandbox, subject: Process, halt: Halt): Promise<void>;
  /** Once the round's files are back: an error if that rest failed, so that the subject never started. */
  failure(): Error | undefined;
}

type TaskPreparation = Preparation & { user: string };

/** Lays out the round's files, and gives the steps, the user and the variables that the task asks for. */
async function prepareRound(
  run: RunContext,
  task: HarborGrader,
  trees: TestTrees,
  round: number,
): Promise<TaskPreparation> {
  const { plan, images, folder, launcher } = run;
  const container = containerOf(images.tests, task);
  const step = stepIn(task, round);
  const added = round <= task.steps.length ? filesFor('workdir', task, trees, round) : EMPTY_TREE;
  if (plan.environment?.cwd && round > 1) {
    // What the workspace has carried in already must not be copied over the subject's edits.
    await removeTree(folder.path('workspace'));
    makeFolder(folder.path('workspace'), launcher.session.owner);
  }
  await addFiles(run, 'workspace', added);
  return {
    user: step?.user ?? container.user,
    steps: [
      ...(round > 1 && step?.name && plan.environment?.root ? [REMOVE_TESTS] : []),
      ...uploadSteps(plan.environment ?? {}),
      ...(round > 1 ? restartSteps(container) : startSteps(container)),
      ...(step ? stepSetup(step, added, container) : []),
    ],
    env: expandVariables(task.env, launcher.settings.providerEnv),
  };
}

function setupFailed(what: string, round: number): Error {
  const message = `the task's ${what} failed in round ${round}, so the subject was not started`;
  // From the second round on, the set-up runs on what the subject left.
  return brokenError(round > 1 ? 'setup_broken' : 'setup_failed', message, "Its output is in the subject's stderr.");
}

export async function prepareTask(run: RunContext, trees: TestTrees, round: number): Promise<TaskSetup> {
  const { tests, environment, limits } = run.plan;
  const grader = tests?.grader;
  const ofTask = grader?.kind === 'harbor' ? await prepareRound(run, grader, trees, round) : undefined;
  const ofSubject = await run.subject.prepare?.(run, trees, round);
  const steps = [...(ofTask?.steps ?? []), ...(ofSubject?.steps ?? [])];
  const { hasSystem } = PROFILES[profileOf(environment)];
  const inline = [...(hasSystem ? [] : steps), ...(await prepareExtras(run, trees, round))];
  const token = randomUUID();
  if (inline.length > 0) await writeInto(run, 'state', { [PENDING]: token });
  const changingPath = [
    ...(grader?.kind === 'swe-bench' ? [ACTIVATE_CONDA] : []),
    ...(trees.bin ? await installPrograms(run, trees.bin) : []),
  ];
  const lines = [
    ...(ofTask && hasSystem ? [NOTE_PID] : []),
    ...(inline.length > 0 ? ['{', ...asShellLines(inline), '} >&2 </dev/null', `rm -f ${STATE}/${PENDING}`] : []),
    ...(changingPath.length > 0 ? [FIND_SUBJECT, ...changingPath] : []),
  ];
  return {
    user: ofTask?.user,
    // The subject finds there what the image has.
    temporary: environment?.temporary?.filter((folder) => !ofTask || folder !== TESTS),
    env: { ...ofTask?.env, ...ofSubject?.env },
    async runIn({ system }, onOutput) {
      if (!system) return;
      const place = { workdir: environment?.cwd ?? environment?.workdir, env: { ...environment?.env, ...ofTask?.env } };
      const failed = await runSetupSteps(system, steps, { ...place, limits, onOutput, signal: run.hooks.signal });
      if (failed) throw setupFailed(failed.name, round);
    },
    wrap: (argv) => (lines.length > 0 ? ['sh', '-c', [...lines, 'exec "$@"'].join('\n'), 'sh', ...argv] : argv),
    end: ({ system }, subject, halt) =>
      system && ofTask ? endSubject(system, ofTask.user, subject, halt) : subject.kill(),
    failure() {
      const isPending = inline.length > 0 && readUntrusted(run.folder.path('state'), PENDING).toString() === token;
      return isPending ? setupFailed([...new Set(inline.map(({ name }) => name))].join(' or '), round) : undefined;
    },
  };
}
