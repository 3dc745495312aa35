// What a Harbor task or a SWE-bench row needs done in the subject's container, before the subject starts.
import { randomUUID } from 'node:crypto';
import { expandVariables } from '../../config/harbor/variables.js';
import { brokenError } from '../../core/errors.js';
import type { Grader } from '../../record/grader.js';
import { STATE } from '../../sandbox/types.js';
import { removeTree } from '../../tree/remove.js';
import { EMPTY_TREE, nestTree, type Tree } from '../../tree/tree.js';
import { updateTree } from '../../tree/write.js';
import { readUntrusted } from '../../verify/results/untrusted-files.js';
import { filesFor } from '../../verify/script/layout.js';
import { ACTIVATE_CONDA, prepareStep, startEntrypoint } from '../../verify/script/setup.js';
import type { TestTrees } from '../../verify/verifier.js';
import type { RunContext } from '../open.js';
import { writeInto } from '../stage/folders.js';

/** In the state folder until the set-up has succeeded. It holds a token that the subject never sees, so cannot forge. */
const PENDING = '.setup-pending';
/** The subject's program is looked up first, so that it is not taken from the project's Python. */
const ACTIVATE = `program=$(command -v "$1") && shift && set -- "$program" "$@"; ${ACTIVATE_CONDA}`;

export interface TaskSetup {
  /** Puts the set-up in front of the subject's command. */
  wrap(argv: string[]): string[];
  env: Record<string, string>;
  /** Once the round's files are back: an error if the set-up failed, so that the subject never started. */
  failure(): Error | undefined;
}

const NO_SETUP: TaskSetup = { wrap: (argv) => argv, env: {}, failure: () => undefined };

function addFiles({ folder, launcher }: RunContext, name: string, files: Tree): Promise<void> {
  return updateTree(folder.path(name), EMPTY_TREE, files, { owner: launcher.session.owner });
}

/** Lays out the round's files, and returns the shell lines that must succeed first. */
async function stageRound(run: RunContext, grader: Grader, trees: TestTrees, round: number): Promise<string[]> {
  const { entrypoint } = run.images.tests;
  const isNewStep = grader.kind === 'harbor' && round <= grader.steps.length;
  const workdir = isNewStep ? filesFor('workdir', grader, trees, round) : EMPTY_TREE;
  await addFiles(run, 'workspace', workdir);
  if (run.reference === 'solution') {
    await removeTree(run.folder.path('state/solution'));
    await addFiles(run, 'state', nestTree('solution', filesFor('solution', grader, trees, round)));
  }
  return [
    ...(run.reference === 'solution' ? [`cp -R ${STATE}/solution/. /solution/ || exit`] : []),
    ...startEntrypoint(grader, entrypoint),
    ...prepareStep(grader, round, workdir),
  ];
}

function variablesOf({ launcher, reference }: RunContext, grader: Grader): Record<string, string> {
  if (grader.kind !== 'harbor') return {};
  const asked = { ...grader.env, ...(reference === 'solution' && grader.solution_env) };
  return expandVariables(asked, launcher.settings.providerEnv);
}

export async function prepareTask(run: RunContext, trees: TestTrees, round: number): Promise<TaskSetup> {
  const grader = run.plan.tests?.grader;
  if (!grader) return NO_SETUP;
  const steps = await stageRound(run, grader, trees, round);
  const token = randomUUID();
  if (steps.length > 0) await writeInto(run, 'state', { [PENDING]: token });
  const lines = [
    ...(steps.length > 0 ? ['{', ...steps, '} >&2 </dev/null', `rm -f ${STATE}/${PENDING}`] : []),
    ...(grader.kind === 'swe-bench' ? [ACTIVATE] : []),
  ];
  return {
    wrap: (argv) => (lines.length > 0 ? ['sh', '-c', [...lines, 'exec "$@"'].join('\n'), 'sh', ...argv] : argv),
    env: variablesOf(run, grader),
    failure() {
      // A later step may well need the work of an earlier one.
      if (run.reference === 'untouched' && round > 1) return undefined;
      if (readUntrusted(run.folder.path('state'), PENDING).toString() !== token) return undefined;
      const message = `the task's setup.sh or healthcheck failed in round ${round}, so the subject was not started`;
      // From the second round on, the set-up runs on what the subject left.
      return brokenError(
        round > 1 ? 'setup_broken' : 'setup_failed',
        message,
        "Its output is in the subject's stderr.",
      );
    },
  };
}
