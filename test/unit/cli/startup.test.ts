import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { REPO } from '../../support/cli.js';

test('the command starts with no library but commander', async () => {
  const entry = 'src/cli/main.ts';
  const options = { absWorkingDir: REPO, bundle: true, platform: 'node', format: 'esm', packages: 'external' };
  const { metafile } = await build({ ...options, entryPoints: [entry], write: false, metafile: true });
  const loaded = new Set([entry]);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== 'dynamic-import') loaded.add(path);
  }
  expect([...loaded].filter((name) => !/^(src\/|node:|package\.json)/.test(name))).toEqual(['commander']);
});
