import type { SuiteResult } from '../record/suite.js';
import { gate } from '../stats/gate.js';
import type { CompareResult, SuiteOptions } from '../suite/index.js';
import type { Context } from './command.js';
import { EXIT_FOR_VERDICT } from './exit.js';
import { progressHooks } from './live.js';
import type { Terminal } from './terminal.js';
import { compareLines, suiteLines } from './views/suite.js';
import { TrialProgress } from './views/trials.js';

export function suiteHooks(
  context: Context,
): Pick<SuiteOptions, 'signal' | 'onProgress'> & Pick<TrialProgress, 'onEvent'> {
  return { ...progressHooks(context), onEvent: new TrialProgress(context.terminal).onEvent };
}

/** Shows the result, which in jsonl is the last line, and gives the exit code. */
export function conclude(terminal: Terminal, result: SuiteResult | CompareResult, runsDir: string | undefined): number {
  if (terminal.mode !== 'text') terminal.json(terminal.mode === 'jsonl' ? { type: 'result', ...result } : result);
  if ('outcome' in result) {
    terminal.say(['', ...compareLines(result, runsDir)]);
    if (result.outcome === 'worse') return EXIT_FOR_VERDICT.failed;
    const open = result.stopped || result.caveats.some(({ code }) => code === 'unsettled');
    return EXIT_FOR_VERDICT[open ? 'error' : 'passed'];
  }
  const verdict = result.finished_at ? gate(result.summary, result.min_pass_rate) : 'error';
  terminal.say(['', ...suiteLines(result, runsDir)]);
  return EXIT_FOR_VERDICT[verdict];
}
