import { readdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isOldEnough } from '../../../src/core/disk/stamp.js';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { ls, rm, show } from '../../../src/index.js';
import { eventually, readIn } from '../../support/cli.js';
import { unpackRelease } from '../../support/stored.js';

/** The runs of release 0.1.0, with records as large as many tests make them, and listed once. */
async function listedOnce() {
  const { project: source } = unpackRelease();
  const { runs } = ls({ source });
  const files = runs.map(({ dir }) => join(dir, 'run.json'));
  for (const { dir } of runs) writeFileSync(join(dir, 'run.json'), readIn(dir, 'run.json') + ' '.repeat(50_000));
  for (const file of files) utimesSync(file, 1000, 1000);
  await eventually(() => files.every((file) => isOldEnough(statSync(file), Date.now())));
  expect(ls({ source }).runs).toEqual(runs);
  return { source, runs };
}

test('ls reads no large record twice, and show last reads only its own', async () => {
  const { source, runs } = await listedOnce();
  const reads = vi.spyOn(RunFolder.prototype, 'record');
  onTestFinished(() => reads.mockRestore());
  expect(ls({ source }).runs).toEqual(runs);
  expect(show({ source, run: 'last' }).id).toBe(runs.at(-1).id);
  expect(reads).toHaveBeenCalledTimes(1);
});

test('an edit shows even if it keeps the size and the time', async () => {
  const { source, runs } = await listedOnce();
  const { id, dir } = runs.find(({ verdict }) => verdict === 'passed');
  writeFileSync(join(dir, 'run.json'), readIn(dir, 'run.json').replace('"verdict": "passed"', '"verdict": "failed"'));
  utimesSync(join(dir, 'run.json'), 1000, 1000);
  expect(ls({ source }).runs.find((run) => run.id === id).verdict).toBe('failed');
});

test('later damage to a record shows, and damage to the cache does not', async () => {
  const { source, runs } = await listedOnce();
  truncateSync(join(runs.at(-1).dir, 'run.json'), 40);
  await expect(rm({ source, runs: ['last'] })).rejects.toMatchObject({ code: 'bad_record' });
  const damaged = [...runs.slice(0, -1), expect.objectContaining({ verdict: null, problem: expect.any(String) })];
  expect(ls({ source }).runs).toEqual(damaged);
  const cache = join(source, '.dogfood/cache');
  truncateSync(
    join(
      cache,
      readdirSync(cache).find((name) => name.startsWith('headlines')),
    ),
    100,
  );
  expect(ls({ source }).runs).toEqual(damaged);
});
