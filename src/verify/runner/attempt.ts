import { stopwatch, unlessAborted } from '../../core/pace.js';
import { ignore, withScope } from '../../core/scope.js';
import type { Note } from '../../record/common.js';
import type { TestSettings } from '../../record/tests.js';
import type { Ending } from '../../sandbox/supervise.js';
import type { Masker } from '../../secrets/masker.js';
import type { Tree } from '../../tree/tree.js';
import { hasTestName, isTestFile } from '../restore/paths.js';
import type { Staged } from '../restore/restorer.js';
import { collect } from '../results/collect.js';
import type { Results } from '../results/results.js';
import { rewrittenIn } from '../results/untrusted-files.js';
import type { Reach } from './command.js';
import { withWitness, witnessFor } from './go-sentinel.js';
import { kitFor } from './hooks.js';
import { TestLog } from './log.js';
import { obstacleIn } from './startup-failure.js';
import type { TestSandbox } from './types.js';

/** One run of the test command. */
export interface Attempt {
  ending: Ending;
  results: Results;
  obstacle: Note | undefined;
  durationMs: number;
}

export interface AttemptOptions {
  settings: TestSettings;
  reach: Reach;
  masker: Masker;
  logFile: string | undefined;
  signal: AbortSignal | undefined;
}

export function discardLater(opening: Promise<TestSandbox>): void {
  opening.then((slot) => slot.discard(), ignore);
}

/** Code that one test imports could weaken the next test before the runner reads it. */
async function noteRewrittenTests(slot: TestSandbox, tree: Tree, results: Results): Promise<void> {
  const tests = [...tree.keys()].filter((path) => hasTestName(path) && isTestFile(path));
  if (tests.length === 0) return;
  for (const path of rewrittenIn(await slot.fetch('workspace'), tree, tests)) {
    results.oddities.add(`${path} was changed while the tests ran`);
  }
}

/** Runs the tests in a slot, and uses it up. */
export function attempt(
  opening: Promise<TestSandbox>,
  { tree, newModules }: Staged,
  options: AttemptOptions,
): Promise<Attempt> {
  const { settings, reach, signal } = options;
  return withScope(async (scope) => {
    const slot = await unlessAborted(opening, signal).catch((error: unknown) => {
      discardLater(opening);
      throw error;
    });
    scope.defer(() => slot.discard());
    const log = new TestLog(options.masker, options.logFile);
    scope.defer(() => log.close());
    const witness = settings.report ? undefined : witnessFor(reach);
    const elapsed = stopwatch();
    const ending = await slot.run({
      workspace: witness ? withWitness(tree, witness) : tree,
      kit: kitFor(settings, newModules),
      timeoutMs: settings.timeout_ms,
      onOutput: (stream, chunk) => log.write(stream, chunk),
      signal,
    });
    const durationMs = elapsed();
    signal?.throwIfAborted();
    const results = await collect(slot, { tree, report: settings.report, witness });
    if (ending.stop === 'exited') await noteRewrittenTests(slot, tree, results);
    const blameless =
      ending.stop === 'exited' && results.counts.failed === 0 && results.filesThat('broken').length === 0;
    const failure = { command: settings.command, exitCode: ending.exitCode, output: log.tail, tree, reach };
    const succeeded = ending.exitCode === 0 && results.counts.passed > 0;
    return { ending, results, durationMs, obstacle: blameless && !succeeded ? obstacleIn(failure) : undefined };
  });
}
