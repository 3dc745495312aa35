import { expect, test } from 'vitest';
import { verifyLines } from '../../../src/cli/commands/running/verify.js';
import { reasonLines } from '../../../src/cli/views/run.js';
import { keptEnvironmentWarnings } from '../../../src/commands/retest/inputs.js';
import { resolveSettings } from '../../../src/context/settings.js';
import { withheldRoot } from '../../../src/environment/notes.js';
import { findObstacle } from '../../../src/verify/baseline/obstacle.js';
import { tempFolder } from '../../support/temp.js';

test('withheld root comes after the real reason', () => {
  const failed = { code: 'tests_failed', message: '1 test failed: adds' };
  const lines = reasonLines([failed, ...withheldRoot({ root_withheld: true })]);
  expect(JSON.stringify(lines)).toMatch(/1 test failed.*root was withheld, which may/);
  expect(reasonLines([failed])).toEqual([]);
});

test('verify says what it judged by, and in which image', () => {
  const lists = { warnings: [], reasons: [], results: [], flaky: [], logs: [] };
  const images = { image_id: 'sha256:bbbb', environment: { image_id: 'sha256:aaaa' } };
  const result = { ...lists, ...images, verdict: 'passed', recorded_verdict: 'failed', agrees: null, round: null };
  const text = JSON.stringify(verifyLines(result, { fixture: 'f', image: 'other' }));
  expect(text).toMatch(/judged by other settings.*the sealed verdict stays failed.*tests other \(.*bbbb/);
  expect(text).not.toContain('aaaa');
});

test("verify warns if a corrected fixture's environment is not the run's", async () => {
  const context = { settings: resolveSettings({ cwd: tempFolder() }), images: { inspect: async (id) => ({ id }) } };
  const run = { plan: {}, record: { environment: { image_id: 'old', workdir: '/app' } } };
  const count = async (wanted) => (await keptEnvironmentWarnings(context, wanted, run)).length;
  const source = { image: 'old' };
  const wanted = [{ source }, { source: { image: 'new' } }, { source, env: { A: '1' } }, undefined];
  expect(await Promise.all(wanted.map(count))).toEqual([0, 1, 1, 1]);
});

test('the hint for a missing runner fits where the image comes from', () => {
  const runs = { shipped: { startupFailure: { code: 'runner_missing', message: '' } } };
  const hint = (inEnvironment) => findObstacle(runs, { settings: {}, inEnvironment })?.hint;
  expect(hint(true)).toMatch(/Dockerfile.*start a new run/);
  expect(hint(true)).not.toContain('[verify]');
  expect(hint(false)).toContain('resume RUN --build');
});
