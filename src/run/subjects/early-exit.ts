import { BUILD_ON_IT } from '../../environment/notes.js';
import { FILES } from '../../evidence/store/folder.js';
import type { RunContext } from '../open.js';
import { findMisfit } from './misfit.js';
import type { Explanation } from './types.js';

/** How a shell, a loader or a container's init says that a program could not be started. */
const NOT_STARTED = [126, 127];

/** The exit code of a subject that failed before it had done anything. */
function earlyExitCode({ recorder, plan }: RunContext, changedFiles: boolean): number | undefined {
  const { rounds, environment } = recorder.record;
  const last = rounds.at(-1);
  const worked = changedFiles || environment?.system_changes?.changed || rounds.some(({ usage }) => usage?.requests);
  if (worked || last?.stop !== 'exited') return undefined;
  return last.exit_code && last.exit_code !== plan.expect?.exit ? last.exit_code : undefined;
}

function explainMove(exitCode: number): Explanation {
  if (NOT_STARTED.includes(exitCode)) {
    const message = `the subject could not start in the environment (exit code ${exitCode}): a program or a library that it needs is not found there`;
    return { failure: { code: 'subject_not_movable', message, hint: BUILD_ON_IT } };
  }
  const message = `the subject exited with ${exitCode} and did nothing, which can come of moving it into the environment`;
  return { warning: { code: 'subject_moved', message, hint: BUILD_ON_IT } };
}

/** A subject that did nothing and failed may not fit the sandbox, or the environment that we moved it into. */
export function explainEarlyExit(run: RunContext, changedFiles: boolean): Explanation {
  const { folder, images, plan } = run;
  const exitCode = earlyExitCode(run, changedFiles);
  if (exitCode === undefined) return {};
  if (images.movedInto) return explainMove(exitCode);
  const [stderr = ''] = folder.chunks(FILES.stderr);
  return {
    failure: findMisfit({ image: images.subject, invocation: plan.invocation, exitCode, stderr: stderr.toString() }),
  };
}
