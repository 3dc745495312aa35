// The shell lines that prepare a task's container, before the subject or the solution starts in it.
import { shellQuote } from '../../core/text/format.js';
import type { Grader, Healthcheck } from '../../record/run/grader.js';
import type { Tree } from '../../tree/tree.js';
import { stepIn } from './layout.js';

/** Where SWE-bench's images have the project's Python. Only root's .bashrc would activate it. */
const CONDA = '/opt/miniconda3/envs/testbed';
export const ACTIVATE_CONDA: string = `export CONDA_PREFIX=${CONDA} PATH="${CONDA}/bin:$PATH"`;

/**
 * Harbor lets an image's ENTRYPOINT start its services. Some never end, so we wait for ten seconds at most, and
 * then one more, in which what it sent to the background can start to listen.
 */
export function startEntrypoint({ kind }: Grader, entrypoint: string[]): string[] {
  if (kind !== 'harbor' || entrypoint.length === 0) return [];
  const start = `${entrypoint.map(shellQuote).join(' ')} sh -c : >/dev/null 2>&1 &`;
  return [
    `${start} left=100; while [ $left -gt 0 ] && kill -0 $! 2>/dev/null; do left=$((left - 1)); sleep 0.1; done; sleep 1`,
  ];
}

function untilHealthy({ command, attempts, interval_s, timeout_s }: Healthcheck): string {
  const giveUp = `{ echo ${shellQuote(`the healthcheck failed: ${command}`)}; exit 1; }`;
  const retry = `left=$((left - 1)); [ $left -gt 0 ] || ${giveUp}; sleep ${interval_s}`;
  return `left=${attempts}; until timeout ${timeout_s} sh -c ${shellQuote(command)}; do ${retry}; done`;
}

/** `added` has the files that the round's step brings into the workdir. The shell exits if a line fails. */
export function prepareStep(grader: Grader, round: number, added: Tree): string[] {
  return [
    ...(added.has('setup.sh') ? ['bash "$PWD/setup.sh" || exit'] : []),
    ...(stepIn(grader, round)?.healthchecks ?? []).map(untilHealthy),
  ];
}
