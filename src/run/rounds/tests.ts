import { type Launcher, localImage } from '../../context/launcher.js';
import { ignore, inBackground, type Scope } from '../../core/scope.js';
import type { ImageInfo } from '../../engine/images.js';
import { FILES } from '../../evidence/store/folder.js';
import { type Baseline, baselineSchema, type TestSettings } from '../../record/tests.js';
import type { Tree } from '../../tree/tree.js';
import { sandboxRunner } from '../../verify/runner/sandbox-runner.js';
import { spareFor } from '../../verify/spare.js';
import { type TestTrees, type Verified, Verifier } from '../../verify/verifier.js';
import type { ActiveRun } from '../recorder.js';

export interface Examiner {
  /** Starts what can go on beside the subject: the baseline, and the container for the next tests. */
  prepare(): void;
  examine(tree: Tree): Promise<Verified>;
}

export async function testImage({ session, image }: Launcher, tests: TestSettings | undefined): Promise<ImageInfo> {
  if (!tests?.image) return image;
  return localImage(session.engine, tests.image, 'The fixture runs its tests in it: pull or build it yourself first.');
}

/** Runs a run's tests, with the baseline that it has on record or else a new one. */
export async function openExaminer(
  scope: Scope,
  run: ActiveRun,
  trees: TestTrees,
  scrubbed: Tree,
): Promise<Examiner | undefined> {
  const { launcher, folder, plan, hooks } = run;
  if (!plan.tests) return undefined;
  const { masker, home, nested } = launcher.setup;
  const spare = spareFor(home.cache, run.record.fixture.name, scrubbed);
  const over = new AbortController();
  const verifier = new Verifier({
    settings: plan.tests,
    trees,
    runner: sandboxRunner(launcher.session, {
      image: await testImage(launcher, plan.tests),
      limits: plan.limits,
      nested,
      spare,
    }),
    masker,
    cacheFolder: home.cache,
    signal: hooks.signal ? AbortSignal.any([over.signal, hooks.signal]) : over.signal,
  });

  async function establish(): Promise<Baseline> {
    if (folder.has(FILES.baseline)) return folder.readJson(FILES.baseline, baselineSchema);
    const { baseline, cached } = await verifier.baseline(folder.path(FILES.baselineLog));
    run.write(FILES.baseline, baseline);
    run.emit({ type: 'baseline.finished', counts: baseline.counts, cached });
    return baseline;
  }
  let started: Promise<Baseline> | undefined;
  const baseline = (): Promise<Baseline> => {
    started ??= inBackground(
      establish().then((result) => {
        run.record.baseline = result.counts;
        return result;
      }),
    );
    return started;
  };

  // Nothing may still be writing into the run folder when it is sealed.
  scope.defer(async () => {
    over.abort();
    verifier.close();
    await started?.catch(ignore);
  });
  return {
    prepare: () => {
      verifier.warmUp();
      void baseline();
    },
    examine: (tree) => verifier.verify(tree, baseline(), folder.path(FILES.testLog)),
  };
}
