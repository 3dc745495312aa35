// What a Harbor task or a SWE-bench row needs done in the subject's container, before the subject starts.
import { randomUUID } from 'node:crypto';
import { expandVariables } from '../../config/harbor/variables.js';
import { brokenError } from '../../core/errors.js';
import { shellQuote } from '../../core/text.js';
import type { Grader, Healthcheck } from '../../record/grader.js';
import { STATE } from '../../sandbox/types.js';
import { removeTree } from '../../tree/remove.js';
import { EMPTY_TREE, nestTree, type Tree } from '../../tree/tree.js';
import { updateTree } from '../../tree/write.js';
import { readUntrusted } from '../../verify/results/untrusted-files.js';
import { filesFor, stepIn } from '../../verify/script/layout.js';
import type { TestTrees } from '../../verify/verifier.js';
import type { RunContext } from '../open.js';
import { writeInto } from '../stage/folders.js';

/** In the state folder until the set-up has succeeded. It holds a token that the subject never sees, so cannot forge. */
const PENDING = '.setup-pending';
/** Where SWE-bench's images have the project's Python. Only root's .bashrc would activate it. */
const CONDA = '/opt/miniconda3/envs/testbed';
const ACTIVATE = `program=$(command -v "$1") && shift && set -- "$program" "$@"; export CONDA_PREFIX=${CONDA} PATH="${CONDA}/bin:$PATH"`;

export interface TaskSetup {
  /** Puts the set-up in front of the subject's command. */
  wrap(argv: string[]): string[];
  env: Record<string, string>;
  /** Once the round's files are back: an error if the set-up failed, so that the subject never started. */
  failure(): Error | undefined;
}

const NO_SETUP: TaskSetup = { wrap: (argv) => argv, env: {}, failure: () => undefined };

/**
 * Harbor lets an image's ENTRYPOINT start its services. Some never end, so we wait for ten seconds at most, and
 * then one more, in which what it sent to the background can start to listen.
 */
function startEntrypoint(entrypoint: string[]): string {
  const start = `${entrypoint.map(shellQuote).join(' ')} sh -c : >/dev/null 2>&1 &`;
  return `${start} left=100; while [ $left -gt 0 ] && kill -0 $! 2>/dev/null; do left=$((left - 1)); sleep 0.1; done; sleep 1`;
}

function untilHealthy({ command, attempts, interval_s, timeout_s }: Healthcheck): string {
  const giveUp = `{ echo ${shellQuote(`the healthcheck failed: ${command}`)}; exit 1; }`;
  const retry = `left=$((left - 1)); [ $left -gt 0 ] || ${giveUp}; sleep ${interval_s}`;
  return `left=${attempts}; until timeout ${timeout_s} sh -c ${shellQuote(command)}; do ${retry}; done`;
}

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
    ...(grader.kind === 'harbor' && entrypoint.length > 0 ? [startEntrypoint(entrypoint)] : []),
    ...(workdir.has('setup.sh') ? ['bash "$PWD/setup.sh" || exit'] : []),
    ...(stepIn(grader, round)?.healthchecks ?? []).map(untilHealthy),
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
      return brokenError('setup_failed', message, "Its output is in the subject's stderr.");
    },
  };
}
