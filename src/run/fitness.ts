// A Harbor task that cannot be done here must not count against the subject, so it is refused before the subject starts.

import { requiredVariables } from '../config/harbor/variables.js';
import type { Launcher } from '../context/launcher.js';
import { keysOfServices } from '../context/network.js';
import { remembered } from '../core/async/remembered.js';
import { withScope } from '../core/async/scope.js';
import { digestOf } from '../core/digest.js';
import { DiskCache } from '../core/disk/cache.js';
import { type DogfoodError, usageError } from '../core/errors.js';
import { isRootUser } from '../core/host/users.js';
import { VERSION } from '../core/version.js';
import type { ImageInfo } from '../engine/images.js';
import type { HarborGrader } from '../record/run/grader.js';
import { allHandovers } from '../verify/artifacts/handover.js';
import { containerOf } from '../verify/script/container.js';
import { hasSolveScripts } from '../verify/script/solution.js';
import { findHindrances } from './hindrances.js';
import type { NewRun, PlannedRun, RunRequest } from './plan/plan.js';
import { rootOnlyArtifact } from './plan/verifiers.js';
import { type Execute, runReference } from './reference.js';
import { SOLUTION } from './subjects/references.js';

const REMEMBERED_TASKS = 2000;
const GRANT_ROOT = 'If you trust it, add --allow-root, or set allow_root = true under [sandbox].';

/** A way in which the container differs from Harbor's. */
interface Doubt {
  refusal(evidence: string): DogfoodError;
  /** Whether the task still runs if it has no solution to try. */
  runsUntried: boolean;
}

const underway = new WeakMap<Launcher['session'], Map<string, Promise<string | undefined>>>();

function needsRoot(name: string, why: string): DogfoodError {
  return usageError('missing_grant', `not granted: --allow-root, which ${name} ${why}`, GRANT_ROOT);
}

/** What only a container with root in it can give, and the image shows. */
function whyRoot(
  { task }: NewRun,
  grader: HarborGrader,
  { plan, images: { tests: image } }: PlannedRun,
): string | undefined {
  const { user } = containerOf(image, grader);
  if (!isRootUser(user)) return `it runs as the user ${user}, and only root can set that up`;
  if ((task.fixture.environment?.workdir ?? image.workdir) === '/') return 'it works in /';
  const artifact = rootOnlyArtifact(allHandovers(plan), plan.environment?.workdir);
  return artifact && `its verifier needs ${artifact}, where only root can write`;
}

async function doubtUnderRoot(
  launcher: Launcher,
  { task, files }: NewRun,
  grader: HarborGrader,
  image: ImageInfo,
): Promise<Doubt | undefined> {
  const found = await findHindrances(launcher, grader, image, files.hidden);
  if (task.fixture.services) found.push({ what: 'more of its services than TCP with no way out' });
  if (found.length === 0) return undefined;
  const has = `${task.fixture.name} may need ${found.map(({ what }) => what).join(', and ')}`;
  return {
    refusal: (evidence) => usageError('unsupported_task', `${has}; ${evidence}`, 'Run it with Harbor.'),
    runsUntried: !found.some(({ isLikely }) => isLikely),
  };
}

/** Why the solution does not pass. An error is no such answer: the subject's own run will meet it too, and name it. */
function trySolution(
  launcher: Launcher,
  { task, subject, files }: NewRun,
  planned: PlannedRun,
  execute: Execute,
): Promise<string | undefined> {
  const { settings, session, backendInfo } = launcher;
  const { environment, limits } = planned.plan;
  const place = [planned.images.tests.contents, environment, limits, settings.verifyNetwork, backendInfo.name];
  const key = digestOf([VERSION, files.digest, ...place]);
  const passed = new DiskCache<boolean>(settings.store.cache, 'solved', REMEMBERED_TASKS);
  const tries = underway.get(session) ?? new Map();
  underway.set(session, tries);
  return remembered(tries, key, async () => {
    if (passed.get(key)) return undefined;
    settings.onProgress?.(`${task.fixture.name}: trying its solution first, to see that it can be done here (once)`);
    const request = { launcher, subject, files, source: { fixture: task.fixture, testFlags: {} } };
    const { verdict, reasons } = await withScope((scope) => runReference(scope, request, SOLUTION, execute));
    if (verdict === 'passed') passed.set(key, true);
    return verdict === 'passed' || verdict === 'error' ? undefined : reasons[0]?.message;
  });
}

/** Why a new run must not start, if it must not. Where the container differs from Harbor's, the task's solution decides. */
async function findRefusal(
  launcher: Launcher,
  request: NewRun,
  planned: PlannedRun,
  execute: Execute,
): Promise<DogfoodError | undefined> {
  const { plan, images, subject, environmentError } = planned;
  const grader = plan.tests?.grader;
  if (grader?.kind !== 'harbor' || environmentError) return undefined;
  const { name } = request.task.fixture;
  const why = plan.environment?.root ? undefined : whyRoot(request, grader, planned);
  if (why) return needsRoot(name, `needs: ${why}`);
  if (!subject.usesBuild || subject.stdin !== 'closed') return undefined;
  // The solution is no evidence here: it may know the answer without asking the service.
  const [key] = keysOfServices(grader);
  if (key) {
    const message = `a service of ${name} asks for ${key}, so it needs a network, and services have none`;
    return usageError('unsupported_task', message, 'Run it with Harbor.');
  }
  const doubt = plan.environment?.root
    ? await doubtUnderRoot(launcher, request, grader, images.tests)
    : { refusal: (evidence: string) => needsRoot(name, `may need: without it, ${evidence}`), runsUntried: true };
  if (!doubt) return undefined;
  const isGranted = (variable: string): boolean => launcher.settings.providerEnv.includes(variable);
  if (!hasSolveScripts(grader, request.files) || !requiredVariables(grader, { solving: true }).every(isGranted)) {
    return doubt.runsUntried ? undefined : doubt.refusal('no solution can be run to show that the task does without');
  }
  const failure = await trySolution(launcher, request, planned, execute);
  return failure === undefined ? undefined : doubt.refusal(`its own solution does not pass (${failure})`);
}

/** A single run that is unfit is refused. A trial becomes an error, so that its suite goes on. */
export async function unlessUnfit(
  launcher: Launcher,
  request: RunRequest,
  planned: PlannedRun,
  execute: Execute,
): Promise<PlannedRun> {
  if (!('files' in request)) return planned;
  const refusal = await findRefusal(launcher, request, planned, execute);
  if (refusal && request.throwsRefusal) throw refusal;
  return refusal ? { ...planned, environmentError: refusal } : planned;
}
