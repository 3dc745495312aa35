import { toDogfoodError } from '../core/errors.js';
import type { Declaration, Group, Mode, Option } from '../options/declare.js';
import { RUNS } from '../options/shared.js';
import type { Context } from './command.js';
import { EXIT_FOR_ERROR } from './exit.js';
import type { Line } from './terminal.js';
import { errorLines } from './views/notes.js';

/** The declaration of a command that takes several runs, where its function takes one. */
export function forSeveralRuns<Options extends Group & { run: Option }>({
  command,
  options,
  modes,
}: Declaration<Options>): Declaration<Omit<Options, 'run'> & { run: typeof RUNS }> {
  const run = { ...RUNS, help: `${options.run.help}; or several` };
  return { command, options: { ...options, run }, hooks: [], modes: modes as readonly Mode[] | undefined };
}

export interface PerRun<Result> {
  work(run: string): Promise<Result>;
  view(result: Result): Line[];
  exit(result: Result): number;
}

/** Does one job for each run named, and gives the highest exit code. Among several, one that fails stops no other. */
export async function forEachRun<Result>(
  runs: string[],
  { terminal, signal }: Context,
  job: PerRun<Result>,
): Promise<number> {
  const results: unknown[] = [];
  let highest = 0;
  for (const run of runs) {
    try {
      const result = await job.work(run);
      results.push(result);
      terminal.say(job.view(result));
      highest = Math.max(highest, job.exit(result));
    } catch (thrown) {
      if (runs.length === 1 || signal.aborted) throw thrown;
      const { kind, code, message, hint } = toDogfoodError(thrown);
      results.push({ id: run, error: { code, message, hint } });
      terminal.note(...errorLines({ message, hint }));
      highest = Math.max(highest, EXIT_FOR_ERROR[kind]);
    }
    if (terminal.mode === 'jsonl') terminal.json(results.at(-1));
  }
  if (terminal.mode === 'json') terminal.json(runs.length === 1 ? results[0] : { runs: results });
  return highest;
}
