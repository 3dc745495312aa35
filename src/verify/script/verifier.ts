import { stripVTControlCharacters } from 'node:util';
import { LineSplitter } from '../../core/lines.js';
import { withScope } from '../../core/scope.js';
import { stopwatch } from '../../core/timing.js';
import type { Grader, Rewards } from '../../record/grader.js';
import type { Verification } from '../../record/tests.js';
import type { Ending } from '../../sandbox/supervise.js';
import type { Masker } from '../../secrets/masker.js';
import { fileEntry, nestTree, type Tree } from '../../tree/tree.js';
import { stopReasons, type Verified } from '../outcome.js';
import { cleanMessage, failuresOf } from '../results/failures.js';
import { TestLog } from '../runner/log.js';
import { runShell, type ShellRequest } from '../runner/shell.js';
import { ENTRY_SCRIPT } from '../runner/types.js';
import type { WorkspaceVerifier } from '../types.js';
import type { VerifierOptions } from '../verifier.js';
import { COPY_TESTS, entryScript } from './entry.js';
import { HarborReader } from './harbor.js';
import { filesFor, stepIn, TEST_COMMAND } from './layout.js';
import { SweBenchReader } from './swe-bench.js';
import type { Grade, GradeReader } from './types.js';

const LONGEST_LINE = 8192;
const MOST_MESSAGES = 1000;

export interface ScriptVerifierOptions extends VerifierOptions {
  grader: Grader;
  /** The rewards of each round before the one that is verified. */
  earlier: Rewards[];
}

type ScriptRun = { grade: Grade; ending: Ending; timeout_ms: number; duration_ms: number };

function verificationOf(
  command: string,
  { grade, ending, timeout_ms, duration_ms }: ScriptRun,
  masker: Masker,
): Verification {
  const ids = (wanted: string): string[] => grade.tests.filter(({ status }) => status === wanted).map(({ id }) => id);
  const [passed, failed, before] = [ids('passed'), ids('failed'), new Set(grade.passedBefore)];
  const messages = grade.tests
    .filter(({ message }) => message)
    .slice(0, MOST_MESSAGES)
    .map(({ id, message = '' }) => [id, cleanMessage(message, masker)] as const);
  const reasons = grade.error ? [grade.error] : [...stopReasons(ending, timeout_ms), ...grade.failures];
  return {
    outcome: grade.error ? 'error' : reasons.length > 0 ? 'failed' : 'passed',
    command,
    runner: grade.runner,
    strength: grade.tests.length > 0 ? 'per-test' : 'reward',
    stop: ending.stop,
    exit_code: ending.exitCode,
    counts: { passed: passed.length, failed: failed.length, skipped: ids('skipped').length },
    fixed: passed.filter((id) => !before.has(id)),
    still_failing: failed.filter((id) => !before.has(id)),
    newly_broken: failed.filter((id) => before.has(id)),
    failures: failuresOf(new Map(messages), failed),
    rewards: grade.rewards,
    reasons,
    warnings: [...grade.warnings, ...ending.warnings],
    duration_ms,
  };
}

/** Verifies one round of a Harbor task or a SWE-bench row. It runs the task's script on the workspace as it is. */
export class ScriptVerifier implements WorkspaceVerifier {
  readonly #options: ScriptVerifierOptions;

  constructor(options: ScriptVerifierOptions) {
    this.#options = options;
  }

  // Such scripts take far longer than a container needs to start, so none is kept waiting.
  warmUp(): void {}
  close(): void {}

  async baseline(): Promise<undefined> {
    return undefined;
  }

  async verify(result: Tree, _baseline: unknown, logFile?: string): Promise<Verified> {
    const { settings, masker } = this.#options;
    const run = await this.#run(result, logFile);
    return masker.record({
      verification: verificationOf(settings.command, run, masker),
      passing: run.grade.tests.filter(({ status }) => status === 'passed').map(({ id }) => id),
      roundRewards: run.grade.roundRewards,
      visible: { passed: 0, total: 0, failing: [] },
    });
  }

  shell(workspace: Tree, _baseline: unknown, request: ShellRequest): Promise<Ending> {
    const { grader, trees, earlier } = this.#options;
    const tests = nestTree('tests', filesFor('tests', grader, trees, earlier.length + 1));
    const hooks = new Map([...tests, [ENTRY_SCRIPT, fileEntry(TEST_COMMAND)]]);
    return runShell(this.#options, { workspace, hooks, setup: COPY_TESTS }, request);
  }

  #run(workspace: Tree, logFile: string | undefined): Promise<ScriptRun> {
    const { grader, settings, trees, earlier, runner, masker, signal } = this.#options;
    const round = earlier.length + 1;
    const tests = filesFor('tests', grader, trees, round);
    const reader: GradeReader =
      grader.kind === 'harbor' ? new HarborReader(grader, tests, earlier) : new SweBenchReader(grader);
    const entry = fileEntry(entryScript(grader));
    const timeout_ms = stepIn(grader, round)?.test_timeout_ms ?? settings.timeout_ms;
    const lines = new LineSplitter({ separator: /\r\n?|\n/, maxPending: LONGEST_LINE });
    const read = (all: string[]): void => {
      for (const line of all) reader.line(stripVTControlCharacters(masker.text(line).slice(0, LONGEST_LINE)));
    };
    return withScope(async (scope) => {
      signal?.throwIfAborted();
      const sandbox = await runner.open();
      scope.defer(() => sandbox.discard());
      const log = new TestLog(masker, logFile);
      scope.defer(() => log.close());
      const elapsed = stopwatch();
      const ending = await sandbox.run({
        workspace,
        hooks: new Map([...nestTree('tests', tests), [ENTRY_SCRIPT, entry]]),
        timeoutMs: timeout_ms,
        onOutput(stream, chunk) {
          log.write(stream, chunk);
          read(lines.push(chunk));
        },
        signal,
      });
      const duration_ms = elapsed();
      signal?.throwIfAborted();
      read(lines.end());
      const grade = await reader.grade(() => sandbox.fetch('hooks'), ending.stop === 'exited');
      return { grade, ending, timeout_ms, duration_ms };
    });
  }
}
