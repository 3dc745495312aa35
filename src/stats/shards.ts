import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../core/errors.js';
import { listSome } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import { numberIn } from '../record/suite/ids.js';
import { buildKey, type SuiteRecord, type SuiteResult } from '../record/suite/suite.js';
import { groupBy, sum } from './basics.js';
import { suiteGate } from './gate.js';
import { summarizeSuite } from './summarize.js';

const MOST_NAMED = 5;

type Shards = readonly [SuiteRecord, ...SuiteRecord[]];

/** What the shards of one suite have in common. */
const SHARED: Record<string, (suite: SuiteRecord) => unknown> = {
  'number of shards': ({ shard }) => shard.of,
  build: ({ provenance }) => buildKey(provenance),
  fixtures: ({ fixtures }) => fixtures.map(({ name, digest }) => [name, digest]),
  '--repeat': ({ repeat }) => repeat,
  '--replay': ({ replay }) => replay?.on_divergence,
  '--matrix': ({ matrix }) => Object.entries(matrix),
  'command, config, prompt, script or limits': ({ plans_digest }) => plans_digest,
};

function mismatched([first, ...rest]: Shards): Note[] {
  return rest.flatMap((other) => {
    const [what] = Object.entries(SHARED).find(([, of]) => !isDeepStrictEqual(of(first), of(other))) ?? [];
    const message = `${first.id} and ${other.id} are not shards of one suite: they differ in their ${what}`;
    return what ? { code: 'mismatched_shards', message } : [];
  });
}

function doubled(shards: Shards): Note[] {
  return [...groupBy(shards, ({ shard }) => `${shard.index}/${shard.of}`)]
    .filter(([, same]) => same.length > 1)
    .map(([name, same]) => ({
      code: 'repeated_shards',
      message: `shard ${name} is here more than once: ${listSome(same.map(({ id }) => id))}`,
    }));
}

function missing(shards: Shards): Note[] {
  const { of } = shards[0].shard;
  const present = new Set(shards.map(({ shard }) => shard.index));
  // A stranger's record may claim any number of shards, so only the first few are looked for.
  const firstFew = Array.from({ length: Math.min(of, present.size + MOST_NAMED) }, (_, index) => index + 1);
  const absent = firstFew.filter((index) => !present.has(index)).map((index) => `${index}/${of}`);
  const names = absent.join(', ') + (of > firstFew.length ? ' and more' : '');
  const message = `only ${present.size} of ${of} shards ${present.size === 1 ? 'is' : 'are'} here; missing: ${names}`;
  return present.size < of ? [{ code: 'missing_shards', message }] : [];
}

/** For suites that are added up. Shards that are there twice may well be of two suites, which need not match. */
export function shardCaveats(suites: readonly SuiteRecord[]): Note[] {
  const sharded = suites.filter(({ shard }) => shard.of > 1);
  return [...groupBy(sharded, ({ shard }) => String(shard.of)).values()].flatMap((shards) => {
    const twice = doubled(shards);
    return [...missing(shards), ...(twice.length > 0 ? twice : mismatched(shards))];
  });
}

/** One side of a comparison. If it is made of shards, `id` and `dir` list theirs, with commas between. */
export function joinShards(shards: readonly [SuiteResult, ...SuiteResult[]]): SuiteResult {
  const [first] = shards;
  if (shards.length === 1) return first;
  const [fault] = [...mismatched(shards), ...doubled(shards), ...missing(shards)];
  if (fault) throw usageError(fault.code, fault.message, 'Name every shard of one suite, each once, and nothing else.');
  const whole = {
    ...first,
    id: shards.map(({ id }) => id).join(),
    dir: shards.map(({ dir }) => dir).join(),
    shard: { index: 1, of: 1 },
    planned: sum(shards.map(({ planned }) => planned)),
    runs: shards.flatMap(({ runs }) => runs).sort((a, b) => numberIn(a.id) - numberIn(b.id)),
    set_aside: shards.flatMap(({ set_aside }) => set_aside),
  };
  const joined = { ...whole, summary: summarizeSuite(whole) };
  return { ...joined, gate: suiteGate(joined) };
}
