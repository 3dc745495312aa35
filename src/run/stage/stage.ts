import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { stopwatch } from '../../core/pace.js';
import { FILES } from '../../evidence/store/folder.js';
import { CANARY_PLACE } from '../../record/plan.js';
import { EMPTY_TREE, isGitPath, treeOfTexts } from '../../tree/tree.js';
import { makeFolder, updateTree, writeTree } from '../../tree/write.js';
import type { TestTrees } from '../../verify/verifier.js';
import type { ActiveRun } from '../recorder.js';
import type { Workbench } from './folders.js';

/** Puts files into the subject's home or state. A link that it left in their way is replaced, not followed. */
export function plant(run: ActiveRun, folder: string, files: Record<string, string>): Promise<void> {
  return updateTree(run.folder.path(folder), EMPTY_TREE, treeOfTexts(files), { owner: run.launcher.session.owner });
}

async function plantCanary(run: ActiveRun): Promise<void> {
  const [, home, state, path] = CANARY_PLACE.exec(run.plan.expect?.canary ?? '') ?? [];
  if (path === undefined) return;
  const content = randomBytes(20).toString('hex');
  writeFileSync(run.folder.path(FILES.canary), content);
  await plant(run, home ?? state ?? '', { [path]: `${content}\n` });
}

/** Keeps what `resume` needs. The snapshot of round 0 comes last, and says that all else is there. */
export async function keepInputs(run: ActiveRun, bench: Workbench, trees: TestTrees): Promise<TestTrees> {
  const { folder, launcher, subjectConfig } = run;
  run.write(FILES.plan, run.plan);
  if (subjectConfig) writeFileSync(folder.path(FILES.subjectConfig), launcher.setup.masker.stream().end(subjectConfig));
  const hidden = trees.hidden.size > 0 ? (await bench.keep('hidden', trees.hidden)).raw : EMPTY_TREE;
  const solution = trees.solution && (await bench.keep('solution', trees.solution)).raw;
  const { raw, kept } = await bench.keep('round-0', trees.original);
  bench.original = kept.tree;
  bench.checkpointed = kept.tree;
  return { original: raw, hidden, solution };
}

/** Lays out the folders that the subject starts with. */
export async function stage(run: ActiveRun, { original }: TestTrees): Promise<void> {
  const { folder, launcher, hooks } = run;
  const { owner } = launcher.session;
  const elapsed = stopwatch();
  mkdirSync(folder.path('out'), { recursive: true });
  for (const name of ['home', 'state']) makeFolder(folder.path(name), owner);
  if (!run.inPlace) await writeTree(original, folder.path('workspace'), { owner, signal: hooks.signal });
  await plantCanary(run);
  run.record.timings.stage_ms += elapsed();
  let files = 0;
  for (const [path, entry] of original) if (entry.type !== 'dir' && !isGitPath(path)) files++;
  run.emit({ type: 'workspace.staged', files, test_command: run.plan.tests?.command ?? null });
}
