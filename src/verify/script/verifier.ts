import { stripVTControlCharacters } from 'node:util';
import { LineSplitter } from '../../core/lines.js';
import { withScope } from '../../core/scope.js';
import { stopwatch } from '../../core/timing.js';
import type { Grader, Rewards } from '../../record/grader.js';
import type { Verification } from '../../record/tests.js';
import type { Ending } from '../../sandbox/supervise.js';
import type { Masker } from '../../secrets/masker.js';
import { fileEntry, nestTree, overlay, type Tree } from '../../tree/tree.js';
import { stopReasons, type Verified } from '../outcome.js';
import { cleanMessage, failuresOf } from '../results/failures.js';
import { readUntrusted } from '../results/untrusted-files.js';
import { TestLog } from '../runner/log.js';
import { runShell, type ShellRequest } from '../runner/shell.js';
import { ENTRY_SCRIPT, type TestRunner } from '../runner/types.js';
import type { WorkspaceVerifier } from '../types.js';
import type { VerifierOptions } from '../verifier.js';
import { type BlamedGrade, type Controls, withBlame } from './control.js';
import { COPY_TESTS, entryScript } from './entry.js';
import { HarborReader } from './harbor.js';
import { filesFor, roundsUpTo, stepIn, TEST_COMMAND } from './layout.js';
import { hasSolveScripts, NO_PRELUDE, type Prelude, SOLVED, solveFirst } from './solution.js';
import { SweBenchReader } from './swe-bench.js';
import type { Grade, GradeReader } from './types.js';

const LONGEST_LINE = 8192;
const MOST_MESSAGES = 1000;

export interface ScriptVerifierOptions extends VerifierOptions {
  grader: Grader;
  /** The rewards of each round before the one that is verified. */
  earlier: Rewards[];
  /** For the control runs: where they run, which is nowhere that the subject has been, and what the solution needs. */
  control: { runner: TestRunner; entrypoint: string[]; solveMs: number };
}

interface ScriptJob {
  runner: TestRunner;
  workspace: Tree;
  prelude?: Prelude;
  /** Time for the prelude, on top of the tests' own. */
  extraMs?: number;
  logFile?: string | undefined;
}

type ScriptRun = { grade: Grade; ending: Ending; timeout_ms: number; duration_ms: number; solved: boolean };

function verificationOf(
  command: string,
  { ending, timeout_ms, duration_ms }: ScriptRun,
  grade: BlamedGrade,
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
    const { settings, runner, masker } = this.#options;
    const run = await this.#run({ runner, workspace: result, logFile });
    const grade = await withBlame(run.grade, this.#controls(logFile));
    return masker.record({
      verification: verificationOf(settings.command, run, grade, masker),
      passing: grade.tests.filter(({ status }) => status === 'passed').map(({ id }) => id),
      roundRewards: grade.roundRewards,
      visible: { passed: 0, total: 0, failing: [] },
    });
  }

  shell(workspace: Tree, _baseline: unknown, request: ShellRequest): Promise<Ending> {
    const { grader, trees, earlier } = this.#options;
    const tests = nestTree('tests', filesFor('tests', grader, trees, earlier.length + 1));
    const hooks = new Map([...tests, [ENTRY_SCRIPT, fileEntry(TEST_COMMAND)]]);
    return runShell(this.#options, { workspace, hooks, setup: COPY_TESTS }, request);
  }

  /** Each keeps its output beside that of the tests, as the evidence for the blame. */
  #controls(testLog: string | undefined): Controls {
    const { grader, trees, earlier, control } = this.#options;
    const { runner, entrypoint, solveMs } = control;
    const round = earlier.length + 1;
    const logFor = (state: string): string | undefined => testLog?.replace(/(\.log)?$/, `-${state}.log`);
    return {
      untouched: async () => {
        const added = roundsUpTo(grader, round).map((one) => filesFor('workdir', grader, trees, one));
        const workspace = added.reduce(overlay, trees.original);
        return (await this.#run({ runner, workspace, logFile: logFor('untouched') })).grade;
      },
      solved: async () => {
        if (!hasSolveScripts(grader, trees, round)) return undefined;
        const prelude = solveFirst(grader, trees, round, entrypoint);
        const job = { runner, workspace: trees.original, prelude, extraMs: solveMs, logFile: logFor('solution') };
        const { grade, solved } = await this.#run(job);
        return solved ? grade : undefined;
      },
    };
  }

  #run({ runner, workspace, prelude = NO_PRELUDE, extraMs = 0, logFile }: ScriptJob): Promise<ScriptRun> {
    const { grader, settings, trees, earlier, masker, signal } = this.#options;
    const round = earlier.length + 1;
    const tests = filesFor('tests', grader, trees, round);
    const reader: GradeReader =
      grader.kind === 'harbor' ? new HarborReader(grader, tests, earlier) : new SweBenchReader(grader);
    const entry = fileEntry(prelude.script + entryScript(grader));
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
        hooks: new Map([...prelude.files, ...nestTree('tests', tests), [ENTRY_SCRIPT, entry]]),
        timeoutMs: timeout_ms + extraMs,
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
      const solved = prelude !== NO_PRELUDE && readUntrusted(await sandbox.fetch('hooks'), SOLVED) !== 'absent';
      return { grade, ending, timeout_ms, duration_ms, solved };
    });
  }
}
