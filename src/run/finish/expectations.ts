import type { Reason } from '../../core/reasons.js';
import { FILES } from '../../evidence/store/folder.js';
import type { RunRecord } from '../../record/run.js';
import { Masker } from '../../secrets/masker.js';
import { Scrubber } from '../../secrets/scrubber.js';
import type { Tree } from '../../tree/tree.js';
import { canaryLeaks, unmatchedPatterns } from '../../verify/expect.js';
import type { RunContext } from '../open.js';
import { readCanary } from '../stage/canary.js';

const STREAMS = ['stdout', 'stderr'] as const;

/** The places where the canary was seen. */
async function findCanary(run: RunContext, workspace: Tree): Promise<string[]> {
  const { folder, launcher } = run;
  const canary = readCanary(run);
  if (!canary) return [];
  const finder = new Masker({ canary });
  const files = await new Scrubber(finder, launcher.session.scratch.newFolder).find(workspace);
  const streams = STREAMS.filter((name) => finder.find(folder.chunks(FILES[name])).length > 0);
  const sent = [...folder.events()].some(({ type }) => type === 'canary.sent');
  return [...streams, ...files.map(({ path }) => `workspace/${path}`), ...(sent ? ['the traffic to the model'] : [])];
}

/** With `--on-divergence stop`, to differ from the recording is to fail. */
function divergedAndStopped({ replay }: RunRecord): Reason[] {
  return replay?.difference && replay.on_divergence === 'stop'
    ? [{ code: 'diverged', message: replay.difference.message }]
    : [];
}

/** What the run was to do besides passing its tests, and did not. */
export async function unmetExpectations(run: RunContext, workspace: Tree): Promise<Reason[]> {
  const { plan, folder } = run;
  const patterns = STREAMS.flatMap((name) =>
    unmatchedPatterns(name, plan.expect?.[name] ?? [], folder.chunks(FILES[name])),
  );
  return [...divergedAndStopped(run.recorder.record), ...patterns, ...canaryLeaks(await findCanary(run, workspace))];
}
