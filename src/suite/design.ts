import { availableParallelism } from 'node:os';
import { list, name, oneOf, positiveWhole, variableName, whole } from '../config/fields.js';
import { flagValue } from '../context/flags.js';
import { usageError } from '../core/errors.js';
import type { Design } from '../record/suite.js';
import { parseRate } from '../stats/gate.js';
import type { SuiteOptions } from './options.js';
import { totalCostFrom } from './total-cost.js';

const USUAL_JOBS = 4;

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
    keep: flagValue(oneOf(['all', 'failed']), options.keep, '--keep'),
    min_pass_rate: parseRate(options.minPassRate),
    max_total_cost: totalCostFrom(options),
  };
}
