import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cleanRuns } from '../../../src/commands/kept/clean-runs.js';
import { MIB } from '../../../src/core/text/units.js';
import { abandon, lock } from '../../../src/evidence/store/lock.js';
import { storePathsOf } from '../../../src/evidence/store/paths.js';
import { CLEAN } from '../../../src/options/commands/kept.js';
import { parseOptions } from '../../../src/options/parse.js';
import { readIn } from '../../support/cli.js';
import { SUITES, unpackFormat1, unpackRelease } from '../../support/stored.js';

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

function edit(dir, file, fields) {
  writeFileSync(join(dir, file), JSON.stringify({ ...JSON.parse(readIn(dir, file)), ...fields }));
}

/** Lone runs that all began at once, and ended so many days ago. */
function storeOf(ages: Record<string, number>) {
  const { project, dir } = unpackFormat1();
  const store = storePathsOf(project);
  for (const [name, days] of Object.entries(ages)) {
    execFileSync('cp', ['-a', dir, join(store.runs, name)]);
    edit(join(store.runs, name), 'run.json', { finished_at: daysAgo(days) });
  }
  rmSync(dir, { recursive: true });
  return store;
}

const cleanAsAsked = async (store, options) => cleanRuns(store, parseOptions(CLEAN, options, 'option'), []);

describe('lone runs', () => {
  test.each([
    [{}, ['a', 'b', 'c']],
    [{ olderThan: '30d' }, ['a', 'c']],
    [{ keepLast: 1 }, ['c']],
    [{ keepLast: '0' }, []],
    [{ olderThan: '12h', keepLast: 2 }, ['a', 'c']],
    [{ olderThan: '30d', keepLast: 1 }, ['a', 'c']],
    [{ keepLast: 0, dryRun: true }, ['a', 'b', 'c']],
  ])('%j leaves %j', async (options, left) => {
    const store = storeOf({ a: 10, b: 40, c: 1 });
    await cleanAsAsked(store, options);
    expect(readdirSync(store.runs)).toEqual(left);
  });

  test.each([{ olderThan: '30' }, { olderThan: '6M' }, { olderThan: '' }, { keepLast: '' }, { keepLast: -1 }])(
    '%j is refused',
    async (options) => {
      const store = storeOf({ a: 10 });
      await expect(cleanAsAsked(store, options)).rejects.toMatchObject({ kind: 'usage' });
      expect(readdirSync(store.runs)).toEqual(['a']);
    },
  );

  test('those in use, unfinished or of unknown age are skipped, and take no place among the newest', async () => {
    const doubtful = { live: 1, elsewhere: 1, killed: 1, stopped: 1, torn: 1, undated: 1, conflict: 1 };
    const store = storeOf({ ...doubtful, newer: 5, older: 9 });
    const at = (...path) => join(store.runs, ...path);
    lock(at('live'));
    mkdirSync(at('elsewhere/live'));
    symlinkSync('0123456789ab.boot.77.1', at('elsewhere/live/1'));
    lock(at('killed'));
    abandon(at('killed'));
    rmSync(at('killed/SHA256SUMS'));
    edit(at('stopped'), 'run.json', { signal: 'SIGINT' });
    truncateSync(at('torn/run.json'), 40);
    edit(at('undated'), 'run.json', { finished_at: 'once' });
    edit(at('conflict'), 'run.json', { conflicts: [{ path: 'a', kept: 'conflicts/1/a' }] });
    const { runs, skipped } = await cleanRuns(store, { keepLast: 1 }, []);
    expect(runs).toEqual(['older']);
    expect(skipped.map(({ id }) => id).sort()).toEqual(Object.keys(doubtful).sort());
    expect(readdirSync(store.runs)).toHaveLength(8);
  });

  test('it says first what it frees, and a shared file counts only with its last link', async () => {
    const store = storeOf({ a: 3, b: 2 });
    const pack = join(store.cache, 'packs/one');
    mkdirSync(join(store.cache, 'packs'), { recursive: true });
    writeFileSync(pack, randomBytes(4 * MIB));
    for (const run of ['a', 'b']) linkSync(pack, join(store.runs, run, 'pack'));
    const packsFreed = async (keepLast, others) =>
      Math.floor((await cleanRuns(store, { keepLast, dryRun: true }, others)).freed_bytes / (4 * MIB));
    for (const others of [[], [store.cache]]) {
      expect([await packsFreed(1, others), await packsFreed(0, others)]).toEqual([0, 1]);
    }

    const said = [];
    const onProgress = (line) => said.push([line, readdirSync(store.runs)]);
    await cleanRuns(store, { keepLast: 0, onProgress }, []);
    expect(said).toEqual([[expect.stringMatching(/^will remove 2 runs, and free 4[.\d]* MiB$/), ['a', 'b']]]);
    expect([readdirSync(store.scratch), existsSync(pack)]).toEqual([[], false]);
  });
});

describe('suites', () => {
  async function cleanRelease(change, options = { keepLast: 0 }) {
    const store = storePathsOf(unpackRelease().project);
    change(store);
    const before = readdirSync(store.runs);
    await cleanAsAsked(store, options);
    const suites = readdirSync(store.suites);
    const trials = (names) => names.filter((name) => name.startsWith('suite-'));
    const ofThose = before.filter((name) => suites.some((suite) => name.startsWith(suite)));
    expect(trials(readdirSync(store.runs))).toEqual(ofThose);
    return suites;
  }

  test('go with all their runs, unless they are unfinished', async () => {
    expect(await cleanRelease(() => {})).toEqual([SUITES.interrupted]);
  });

  test('a comparison counts as one, and is as new as its newest run', async () => {
    const resumed = ({ runs }) => edit(join(runs, `${SUITES.after}-1`), 'run.json', { finished_at: '2999-01-01' });
    expect(await cleanRelease(resumed, { keepLast: 1 })).toEqual([SUITES.interrupted, SUITES.before, SUITES.after]);
  });

  test.each([
    ['a live run', ({ runs }) => lock(join(runs, `${SUITES.after}-1`))],
    ['a damaged record', ({ suites }) => truncateSync(join(suites, SUITES.after, 'suite.json'), 9)],
    ['runs elsewhere', ({ suites }) => edit(join(suites, SUITES.after), 'suite.json', { runs_dir: '../../other' })],
  ])('%s keeps both sides of a comparison', async (_, change) => {
    expect(await cleanRelease(change)).toEqual([SUITES.interrupted, SUITES.before, SUITES.after]);
  });
});
