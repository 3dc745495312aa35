import { availableParallelism } from 'node:os';
import { list, name, positiveWhole, variableName, whole } from '../config/fields.js';
import { flagValue } from '../context/flags.js';
import { usageError } from '../core/errors.js';
import type { Design } from '../record/suite.js';
import type { Slot, Task } from '../record/trial.js';
import { parseRate } from '../stats/gate.js';
import type { SuiteOptions } from './options.js';

const MOST_TRIALS = 100_000;
const USUAL_JOBS = 4;

/** A slot with its number, which is the same in every shard and every resume. */
export type Place = Slot & { number: number };

function parseShard(text = '1/1'): Design['shard'] {
  const [index = 0, of = 0] = /^(\d{1,6})\/(\d{1,6})$/.exec(text.trim())?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= of) return { index, of };
  throw usageError('bad_flag', `--shard must be i/n with i from 1 to n, not "${text}"`, 'Write it as --shard 2/4.');
}

function checkMatrix({ matrix = {}, vars = {} }: SuiteOptions): Design['matrix'] {
  for (const [key, values] of Object.entries(matrix)) {
    flagValue(variableName, key, '--matrix');
    flagValue(list(name), values, `--matrix ${key}`);
    if (values.length === 0 || new Set(values).size < values.length) {
      throw usageError('bad_flag', `--matrix ${key} needs values that differ`, 'To run one again, use --repeat.');
    }
    if (Object.hasOwn(vars, key))
      throw usageError('bad_flag', `{${key}} is both fixed and varied`, 'Keep only --matrix.');
  }
  return matrix;
}

export function jobsFrom(flag: SuiteOptions['jobs']): number | undefined {
  return flagValue(positiveWhole, flag, '--jobs');
}

export function designFrom(options: SuiteOptions): Design {
  return {
    matrix: checkMatrix(options),
    repeat: flagValue(positiveWhole, options.repeat, '--repeat') ?? 1,
    shard: parseShard(options.shard),
    jobs: jobsFrom(options.jobs) ?? Math.min(USUAL_JOBS, availableParallelism()),
    retries: flagValue(whole, options.retries, '--retries') ?? 1,
    min_pass_rate: parseRate(options.minPassRate),
  };
}

/** Every fixture under every combination of the matrix. */
export function tasksOf(fixtures: readonly string[], { matrix, repeat }: Design): Task[] {
  const trials = Object.values(matrix).reduce((product, values) => product * values.length, fixtures.length * repeat);
  if (trials > MOST_TRIALS) {
    const hint = 'Lower --repeat, or make the matrix smaller.';
    throw usageError('bad_flag', `that makes ${trials} trials, and a suite has ${MOST_TRIALS} at most`, hint);
  }
  const combinations = Object.entries(matrix).reduce<Task['vars'][]>(
    (so, [key, values]) => so.flatMap((vars) => values.map((value) => ({ ...vars, [key]: value }))),
    [{}],
  );
  return fixtures.flatMap((fixture) => combinations.map((vars) => ({ fixture, vars })));
}

/**
 * This shard's trials, in the order in which they run. A task's repeats are dealt over the shards, so that no machine
 * gets all the slow ones; and every task runs once before any runs twice, so that a suite cut short is still even.
 */
export function placesOf(tasks: readonly Task[], { repeat, shard }: Design): Place[] {
  return tasks
    .flatMap((task, index) =>
      Array.from({ length: repeat }, (_, turn) => ({ ...task, repeat: turn + 1, number: index * repeat + turn + 1 })),
    )
    .filter(({ number }) => (number - 1) % shard.of === shard.index - 1)
    .sort((a, b) => a.repeat - b.repeat);
}
