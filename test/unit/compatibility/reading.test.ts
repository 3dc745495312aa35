import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { dogfood, dogfoodJson, readIn } from '../../support/cli.js';
import { readFromRelease, SUITES, unpackRelease } from '../../support/stored.js';

const NO_ENGINE = { env: { DOCKER_HOST: 'unix:///nonexistent/docker.sock' } };
const { project } = unpackRelease(afterAll);

/** Programs go by codes, so the wording of a message may change. */
function comparable(key, value) {
  if (key === 'message' || key === 'hint') return undefined;
  return typeof value === 'string' ? value.replace(/^PROJECT/, () => project) : value;
}

const printed = JSON.parse(readFromRelease('printed.json'), comparable);

test.each(printed.map((one) => [one.args.join(' '), one]))('%s answers as in 0.1.0', async (_, released) => {
  const { exitCode, json } = await dogfoodJson(project, released.args, NO_ENGINE);
  expect({ args: released.args, exitCode, json }).toMatchObject(released);
});

test('every format of report is written for the runs and suites of 0.1.0', async () => {
  const targets = ['tampered', 'gateway', 'killed', 'resumed', 'in-place', SUITES.finished];
  const files = ['--html', 'all.html', '--markdown', 'all.md', '--junit', 'all.xml'];
  expect((await dogfood(project, ['report', ...targets, ...files], NO_ENGINE)).exitCode).toBe(0);
  for (const file of ['all.html', 'all.md', 'all.xml']) {
    for (const fixture of ['greet', 'plain', 'count', 'in-place']) expect(readIn(project, file)).toContain(fixture);
  }
  // The page takes this from the run's folder, and not from its record.
  expect(readIn(project, 'all.html')).toContain('First answer.');
});

test('an audit still finds a change to a run of 0.1.0', async () => {
  const copy = unpackRelease().project;
  appendFileSync(join(copy, '.dogfood/runs/signed/workspace/log'), 'more');
  expect(await dogfoodJson(copy, ['audit', 'signed', '--key', 'signer.pub'], NO_ENGINE)).toMatchObject({
    exitCode: 3,
    json: { ok: false, faults: [{ path: 'workspace/log', fault: 'changed' }] },
  });
});
