import * as z from 'zod';
import { toDogfoodError, usageError } from '../core/errors.js';
import { didYouMean } from '../core/text.js';

// A caller in plain JavaScript has no compiler, and a misspelt `timeout` must not pass in silence.

const KINDS = {
  text: z.string(),
  'a list of texts': z.array(z.string()),
  'true or false': z.boolean(),
  'a number or text': z.union([z.number(), z.string()]),
  'a table of texts': z.record(z.string(), z.string().optional()),
  'a table of lists': z.record(z.string(), z.array(z.string())),
  'a function': z.function(),
  'an object': z.object({}),
};

/** Every option of the library. One name has one kind everywhere, so functions can share an object of options. */
const NAMES = {
  text: [
    ...['source', 'runsDir', 'image', 'network', 'sign', 'fixture', 'workspace', 'prompt', 'promptFile', 'verify'],
    ...['config', 'context', 'script', 'runId', 'run', 'suite', 'a', 'b', 'shard', 'key', 'preset', 'base'],
    ...['repo', 'out', 'file', 'format', 'against', 'failed', 'replay', 'onDivergence', 'verifyNetwork', 'backend'],
    ...['keep', 'olderThan'],
  ],
  'a list of texts': [
    'providerEnv',
    'allowHosts',
    'protect',
    'fixtures',
    'targets',
    'runs',
    'revs',
    'ids',
    'hidden',
    'command',
  ],
  'true or false': [
    'build',
    'allowStale',
    'nested',
    'allowEnvironments',
    'allowRoot',
    'remove',
    'host',
    'compare',
    'images',
    'cache',
    'dryRun',
    'force',
    'all',
    'keepFaulty',
    'tests',
    'follow',
    'confirm',
  ],
  'a number or text': [
    'timeout',
    'rounds',
    'round',
    'since',
    'repeat',
    'retries',
    'jobs',
    'minPassRate',
    'keepLast',
    'maxTotalCost',
  ],
  'a table of texts': ['vars', 'files'],
  'a table of lists': ['matrix'],
  'a function': ['onEvent', 'onOutput', 'onProgress'],
  'an object': ['signal', 'shell'],
} as const satisfies Record<keyof typeof KINDS, readonly string[]>;

type Name = (typeof NAMES)[keyof typeof NAMES][number];

/** Compiles only if NAMES has each of a function's options. */
type Listed<Work extends (options: never) => unknown> = keyof NonNullable<Parameters<Work>[0]> extends Name
  ? Work
  : never;

function refusal(message: string): Error {
  return usageError('bad_option', message, 'Give one object. Its keys are the flags in camel case; see the types.');
}

function checkOptions(options: unknown, required: Name[]): void {
  const given = z.record(z.string(), z.unknown()).default({}).safeParse(options).data;
  if (!given) throw refusal('the options must be an object');
  const kinds = Object.keys(KINDS) as (keyof typeof KINDS)[];
  for (const [name, value] of Object.entries(given)) {
    const kind = kinds.find((one) => NAMES[one].some((known) => known === name));
    if (!kind) throw refusal(`there is no option "${name}"${didYouMean(name, Object.values(NAMES).flat())}`);
    if (value !== undefined && !KINDS[kind].safeParse(value).success) throw refusal(`${name} must be ${kind}`);
  }
  const missing = required.find((name) => given[name] === undefined);
  if (missing) throw refusal(`the option ${missing} is missing`);
}

export function checkedSync<Work extends (options: never) => unknown>(
  work: Work & Listed<Work>,
  ...required: Name[]
): Work {
  return ((options) => {
    checkOptions(options, required);
    return work(options);
  }) as Work;
}

/** For a function that honours `dryRun`, or changes nothing anyway. Bad options reject, as every other fault does. */
export function checkedWithDryRun<Work extends (options: never) => Promise<unknown>>(
  work: Work & Listed<Work>,
  ...required: Name[]
): Work {
  const guarded = checkedSync<Work>(work, ...required);
  return (async (options) => {
    try {
      return await guarded(options);
    } catch (error) {
      // A system's error, such as a full disk, gets a code and a hint. A signal's reason stays as it is.
      throw error instanceof Error && 'syscall' in error ? toDogfoodError(error) : error;
    }
  }) as Work;
}

/** The options of other functions are ignored, but for `dryRun`: its caller relies on nothing being done. */
export function checked<Work extends (options: never) => Promise<unknown>>(
  work: Work & Listed<Work>,
  ...required: Name[]
): Work {
  const guarded = checkedWithDryRun<Work>(work, ...required);
  return (async (options) => {
    if ((options as { dryRun?: unknown } | undefined)?.dryRun === true) throw refusal('this function has no dry run');
    return guarded(options);
  }) as Work;
}
