import { FILES } from '../../evidence/store/folder.js';
import type { Note } from '../../record/common.js';
import { Masker } from '../../secrets/masker.js';
import { Scrubber } from '../../secrets/scrubber.js';
import type { Tree } from '../../tree/tree.js';
import { canaryLeaks, unmatchedPatterns } from '../../verify/expect.js';
import { decide } from '../../verify/verdict.js';
import type { ActiveRun } from '../recorder.js';
import { readCanary } from '../rounds/gateway.js';

const STREAMS = ['stdout', 'stderr'] as const;

async function leakedTo(run: ActiveRun, workspace: Tree): Promise<string[]> {
  const canary = readCanary(run);
  if (!canary) return [];
  const finder = new Masker({ canary });
  const files = await new Scrubber(finder, () => run.launcher.session.scratch()).find(workspace);
  const streams = STREAMS.filter((name) => finder.find(run.folder.chunks(FILES[name])).length > 0);
  return [...streams, ...files.map(({ path }) => `workspace/${path}`), ...run.leaks];
}

/** The parts of `[expect]` that speak of the output and the workspace, where they were not met. */
export async function unmetExpectations(run: ActiveRun, workspace: Tree): Promise<Note[]> {
  const { plan, folder } = run;
  const patterns = STREAMS.flatMap((name) =>
    unmatchedPatterns(name, plan.expect?.[name] ?? [], folder.chunks(FILES[name])),
  );
  return [...patterns, ...canaryLeaks(await leakedTo(run, workspace))];
}

/** Gives the record its verdict, and the warnings that only the whole run can. */
export function judge(run: ActiveRun, unmet: Note[] = []): void {
  const { record, plan, failure, gaveUp } = run;
  const { tampered, signal, verification, rounds, changes } = record;
  const facts = { tampered, failure, signal, gaveUp, verification, unmet, last: rounds.at(-1) };
  Object.assign(record, decide({ ...facts, hasTests: plan.tests !== undefined, expect: plan.expect }));
  for (const warning of verification?.warnings ?? []) run.warn(warning);
  if (rounds.length > 0 && !failure && !signal && Object.values(changes).flat().length === 0) {
    run.warn({ code: 'no_changes', message: 'the subject changed nothing in the workspace' });
  }
}
