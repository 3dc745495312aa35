import { expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { EMPTY_TREE } from '../../../src/tree/tree.js';
import { cachedBaseline } from '../../../src/verify/baseline/cache.js';
import { hostRunner } from '../../../src/verify/runner/host-runner.js';
import { Verifier } from '../../../src/verify/verifier.js';
import { tempFolder } from '../../support/temp.js';
import { tree } from './trees.js';

test.each([true, false])(
  'a run that waits for a baseline takes it only if it is repeatable: %s',
  async (repeatable) => {
    const place = { folder: tempFolder(), key: 'k', signal: undefined };
    const ask = (runner: string) => cachedBaseline(place, async () => ({ baseline: { runner }, repeatable }));
    const [, second] = await Promise.all([ask('first'), ask('second')]);
    expect(second).toEqual({ baseline: { runner: repeatable ? 'first' : 'second' }, cached: repeatable });
  },
);

test('a baseline is not reused once the repository has changed', async () => {
  const options = { runner: { ...hostRunner(tempFolder()), identity: 'host' }, cacheFolder: tempFolder() };
  const isCached = async (head: string) => {
    const trees = { original: tree({ '.git/HEAD': head }), hidden: EMPTY_TREE, solution: undefined };
    const settings = { command: 'false', timeout_ms: 50_000 };
    return (await new Verifier({ ...options, settings, trees, masker: new Masker() }).baseline()).cached;
  };
  expect([await isCached('a'), await isCached('a'), await isCached('b')]).toEqual([false, true, false]);
});
