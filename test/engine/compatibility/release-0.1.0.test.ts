// @module-tag slow
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BASE_IMAGE, dogfoodJson, readIn } from '../../support/cli.js';
import { SUITES, unpackRelease } from '../../support/stored.js';
import { imageBuilder, pointSuiteAt } from './rig.js';

const { root, project } = unpackRelease(afterAll);
const IMAGE = `compatibility-${process.pid}:local`;
const SCRATCH_IMAGE = `compatibility-scratch-${process.pid}:local`;
const build = imageBuilder();

const ask = async (...args) => (await dogfoodJson(project, args)).json;
const codes = (notes) => notes.map(({ code }) => code);

let imageId = '';
beforeAll(async () => {
  imageId = (await build(project, IMAGE)).image_id;
});

test('a source has the digest that 0.1.0 gave it', async () => {
  const { source_digest } = JSON.parse(readIn(root, 'scratch-build.json'));
  expect(await build(join(root, 'scratch'), SCRATCH_IMAGE)).toMatchObject({ source_digest });
});

test.each([
  ['passed', [], 'passed'],
  ['failed', [], 'failed'],
  ['tampered', [], 'tampered'],
  ['reverified', [], 'passed'],
  ['resumed', ['--round', '1'], 'failed'],
  ['in-place', ['--round', '1'], 'failed'],
])('the run %s verifies with the same result', async (run, flags, verdict) => {
  expect(await ask('verify', run, '--image', IMAGE, ...flags)).toMatchObject({ verdict, agrees: true });
  expect(await ask('audit', run)).toMatchObject({ ok: true });
});

test.each([
  ['killed', []],
  ['stopped', []],
  ['in-place', ['--workspace', 'in-place']],
])('the run %s resumes in round 2', async (run, flags) => {
  const before = await ask('show', run);
  expect(await ask('resume', run, '--image', IMAGE, ...flags)).toMatchObject({
    verdict: 'passed',
    fixture: before.fixture,
    rounds: [before.rounds[0], { exit_code: 0 }],
    resumes: [{ after_round: 1, previous_image_id: before.provenance.image_id }],
  });
  expect(await ask('audit', run)).toMatchObject({ ok: true });
  expect((await ask('diff', run)).diff).toContain('+round 1\n+round 2\n');
});

test('a scripted model goes on from its next step, and the usage adds up', async () => {
  const flags = ['--source', 'ask', '--runs-dir', '.dogfood/runs', '--image', BASE_IMAGE];
  expect(await ask('resume', 'gateway', ...flags)).toMatchObject({ verdict: 'passed', usage: { requests: 2 } });
  expect(readIn(project, '.dogfood/runs/gateway/workspace/reply-2.json')).toContain('Second answer.');
  expect(await ask('audit', 'gateway')).toMatchObject({ ok: true });
});

test('an interrupted suite keeps its trials, and runs the missing ones', async () => {
  pointSuiteAt(project, SUITES.interrupted, imageId);
  const before = await ask('show', SUITES.interrupted);
  const after = await ask('resume', SUITES.interrupted);
  expect(before.runs).toHaveLength(2);
  expect(after).toMatchObject({ finished_at: expect.any(String), summary: { trials: 4, passed: 4, caveats: [] } });
  expect(after.runs).toEqual(expect.arrayContaining(before.runs));
});

test.each([
  ['tasks/greet/hidden/tests/test_hidden.py', 'fixture_changed'],
  ['agent.toml', 'suite_changed'],
])('an interrupted suite still refuses a change to %s', async (file, code) => {
  const copy = unpackRelease().project;
  pointSuiteAt(copy, SUITES.interrupted, imageId);
  appendFileSync(join(copy, file), '# edited\n');
  expect((await dogfoodJson(copy, ['resume', SUITES.interrupted])).json).toMatchObject({ error: { code } });
});

test('an old suite and a new one have the same fixtures', async () => {
  const today = await ask('suite', 'tasks', '--image', IMAGE);
  const comparison = await ask('compare', SUITES.finished, today.id);
  expect(comparison.fixtures).toMatchObject([
    { fixture: 'greet', a: { passed: 2, trials: 2 }, b: { passed: 1, trials: 1 } },
    { fixture: 'plain', a: { passed: 2, trials: 2 }, b: { passed: 1, trials: 1 } },
  ]);
  expect(codes(comparison.caveats)).not.toContain('fixture_changed');
  const report = await ask('report', SUITES.finished, today.id);
  expect(report.summary).toMatchObject({ trials: 6, passed: 6 });
  expect(codes(report.caveats)).not.toContain('fixture_changed');
});
