import { ignore, withScope } from '../../core/async/scope.js';
import { stopwatch, unlessAborted } from '../../core/async/timing.js';
import type { Reason } from '../../core/reasons.js';
import type { Note } from '../../record/common.js';
import type { TestSettings } from '../../record/run/tests.js';
import type { Ending } from '../../sandbox/supervise.js';
import { WORKSPACE } from '../../sandbox/types.js';
import type { Masker } from '../../secrets/masker.js';
import type { Tree } from '../../tree/tree.js';
import { hasTestName, isTestFile } from '../restore/paths.js';
import type { RestoredWorkspace } from '../restore/restorer.js';
import { collect } from '../results/collect.js';
import { messagesOf } from '../results/failures.js';
import { importsFromElsewhere } from '../results/imports.js';
import type { Results } from '../results/results.js';
import { readIfFit, rewrittenIn } from '../results/untrusted-files.js';
import type { CommandReferences } from './command.js';
import { sentinelTestFor, withSentinelTest } from './go-sentinel.js';
import { hooksFor } from './hooks.js';
import { keepReport } from './kept-report.js';
import { TestLog } from './log.js';
import { withPythonHooksKept } from './python-path.js';
import { findComplaint, findStartupFailure } from './startup-failure.js';
import type { TestSandbox } from './types.js';

/** One run of the test command. */
export interface Attempt {
  ending: Ending;
  results: Results;
  /** Why each failed test and each broken file failed, masked. */
  messages: Map<string, string>;
  startupFailure: Reason | undefined;
  /** What the runner said, masked, if the command failed before any test ran. It may differ from run to run. */
  complaint: string | undefined;
  warnings: Note[];
  /** The files among the tests that running them changed. */
  testOutput: string[];
  durationMs: number;
}

export interface AttemptOptions {
  settings: TestSettings;
  references: CommandReferences;
  /** The fixture's files, hidden ones included. */
  fixture: Tree;
  masker: Masker;
  logFile: string | undefined;
  signal: AbortSignal | undefined;
}

export function discardLater(opening: Promise<TestSandbox>): void {
  opening.then((sandbox) => sandbox.discard(), ignore);
}

/** A changed test is no output: code that one test imports could weaken the next before the runner reads it. */
async function findTestOutput(sandbox: TestSandbox, tree: Tree, results: Results): Promise<string[]> {
  const files = [...tree.keys()].filter(isTestFile);
  const changed = files.length > 0 ? rewrittenIn(await sandbox.fetch('workspace'), tree, files) : [];
  for (const path of changed.filter(hasTestName))
    results.runnerTampering.add(`${path} was changed while the tests ran`);
  return changed.filter((path) => !hasTestName(path));
}

/** Where the workspace was, as the tests saw it. */
async function workdirOf(sandbox: TestSandbox): Promise<string> {
  return readIfFit(await sandbox.fetch('hooks'), 'workdir')?.toString() || WORKSPACE;
}

/** Runs the tests in a sandbox, and uses it up. */
export function attempt(
  opening: Promise<TestSandbox>,
  restored: RestoredWorkspace,
  options: AttemptOptions,
): Promise<Attempt> {
  const { settings, references, masker, logFile, signal } = options;
  return withScope(async (scope) => {
    const sandbox = await unlessAborted(opening, signal).catch((error: unknown) => {
      discardLater(opening);
      throw error;
    });
    scope.defer(() => sandbox.discard());
    const log = new TestLog(masker, logFile);
    scope.defer(() => log.close());
    const sentinelTest = settings.report ? undefined : sentinelTestFor(references);
    const tree = withPythonHooksKept(restored.tree, references);
    const elapsed = stopwatch();
    const ending = await sandbox.run({
      workspace: sentinelTest ? withSentinelTest(tree, sentinelTest) : tree,
      hooks: hooksFor(settings, restored.newModules),
      timeoutMs: settings.timeout_ms,
      onOutput: (stream, chunk) => log.write(stream, chunk),
      signal,
    });
    const durationMs = elapsed();
    signal?.throwIfAborted();
    const { report } = settings;
    const workdir = await workdirOf(sandbox);
    const results = await collect(sandbox, { tree, report, sentinelTest, workdir });
    if (report && logFile) keepReport(logFile, report, readIfFit(await sandbox.fetch('workspace'), report), masker);
    const messages = messagesOf(results, masker, workdir);
    const { exitCode } = ending;
    const finished = { command: settings.command, exitCode, output: log.tail, tree, references, results, workdir };
    const exited = ending.stop === 'exited';
    return {
      ending,
      results,
      messages,
      testOutput: exited ? await findTestOutput(sandbox, tree, results) : [],
      durationMs,
      startupFailure: exited ? findStartupFailure(finished) : undefined,
      complaint: exited ? findComplaint(finished, messages.values()) : undefined,
      warnings: importsFromElsewhere(results, options.fixture),
    };
  });
}
