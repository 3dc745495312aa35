import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BASE_IMAGE, dogfoodJson, eventually, readIn, shellProject } from '../../support/cli.js';
import {
  expectSealed,
  FLAVOUR,
  isRunning,
  launch,
  leftNothing,
  resourcesOf,
  scratchOf,
  TASK,
  VERIFY,
} from '../contract/rig.js';

/** Ignores every signal that it can, in a session of its own. */
function stubborn(marker) {
  return `trap "" INT TERM HUP; setsid sh -c 'echo ready$((1 + 1)); sleep 600; :' ${marker} & sleep 600`;
}

async function expectCancelled(run, project, signal, exitCode) {
  run.kill(signal);
  const { json, ...result } = await run.ended;
  expect(json, result.stderr).toMatchObject({ verdict: 'incomplete', signal });
  expect(json.reasons[0].code).toBe('cancelled');
  expect(result.exitCode).toBe(exitCode);
  expect([...(await resourcesOf(run.pid)), ...scratchOf(project)]).toEqual([]);
  await expectSealed(project, json.dir);
  return json;
}

test.each([
  ['SIGINT', 130, 'bind'],
  ['SIGTERM', 143, 'copy'],
  ['SIGHUP', 129, 'bind'],
])('%s ends the whole tree and leaves a sealed record with the work so far', async (signal, exitCode, transport) => {
  const marker = randomUUID();
  const project = shellProject({ sandbox: { transport } }, TASK);
  const run = launch(project, `echo 42 >answer; ${stubborn(marker)}`, VERIFY);
  await run.said('ready2');
  expect(isRunning(marker)).toBe(true);
  const record = await expectCancelled(run, project, signal, exitCode);
  expect(isRunning(marker)).toBe(false);
  expect(record).toMatchObject({ rounds: [{ stop: 'cancelled' }], tests: null, changes: { modified: ['answer'] } });
});

test('a signal while the fixture is laid out blames nothing on the subject', async () => {
  const files = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`task/${n % 50}/${n}`, `${n}`]));
  const project = shellProject({}, files);
  const run = launch(project, 'sleep 600');
  await run.said('dogfood: run ');
  const { changes } = await expectCancelled(run, project, 'SIGTERM', 143);
  expect(changes).toEqual({ added: [], modified: [], deleted: [] });
});

test('a signal during the tests ends them, and is no pass', async () => {
  const marker = randomUUID();
  const project = shellProject({}, { 'task/check.sh': `[ -e done ] || exit 1\n${stubborn(marker)}\n` });
  const run = launch(project, 'touch done', ['--verify', 'sh check.sh']);
  await eventually(() => isRunning(marker));
  const record = await expectCancelled(run, project, 'SIGINT', 130);
  expect(isRunning(marker)).toBe(false);
  expect(record).toMatchObject({ rounds: [{ stop: 'exited', exit_code: 0 }], tests: null });
});

test.each(['SIGINT', 'SIGKILL'])('%s during a build ends its step, and makes no run', async (signal) => {
  const marker = randomUUID();
  const Dockerfile = `FROM ${BASE_IMAGE}\nRUN ["sh", "-c", "sleep 600; :", "${marker}"]\n`;
  const project = shellProject({ image: { name: `dogfood-${marker}:local` } }, { Dockerfile });
  const run = launch(project, 'true');
  await eventually(() => isRunning(marker));
  run.kill(signal);
  const { json, exitCode } = await run.ended;
  if (signal === 'SIGINT')
    expect({ json, exitCode }).toMatchObject({ json: { error: { code: 'cancelled' } }, exitCode: 130 });
  // Podman offers no way to end a step.
  if (FLAVOUR !== 'podman') await eventually(() => !isRunning(marker));
  expect(existsSync(join(project, '.dogfood/runs'))).toBe(false);
});

test('after SIGKILL the reaper removes everything, and the run shows as interrupted', async () => {
  const marker = randomUUID();
  const project = shellProject({ sandbox: { transport: 'copy', allow_hosts: ['example.invalid'] } }, TASK);
  const run = launch(project, stubborn(marker), VERIFY);
  await run.said('ready2');
  const states = async () => (await dogfoodJson(project, ['ls'])).json.runs;
  expect(await states()).toMatchObject([{ state: 'running' }]);
  const kinds = (await resourcesOf(run.pid)).map(({ kind, labels }) => `${labels['dogfood.role']} ${kind}`);
  expect(kinds).toEqual(expect.arrayContaining(['subject container', 'subject volume', 'relay container']));
  run.kill('SIGKILL');
  await run.ended;
  await leftNothing(run.pid, project);
  expect(isRunning(marker)).toBe(false);
  expect(await states()).toMatchObject([{ state: 'interrupted', verdict: 'incomplete' }]);
});

test('launchers side by side in one project keep apart, and only one gets a run id', async () => {
  const project = shellProject({}, TASK);
  const start = (name, answer) => launch(project, `echo ${answer} >answer`, [...VERIFY, '--run-id', name]).ended;
  const [good, bad, ...twins] = await Promise.all([
    start('good', 42),
    start('bad', 1),
    start('twin', 42),
    start('twin', 42),
  ]);
  expect([good.json.verdict, bad.json.verdict]).toEqual(['passed', 'failed']);
  expect(readIn(bad.json.dir, 'workspace/answer')).toBe('1\n');
  expect(twins.map(({ json }) => json.verdict ?? json.error.code).sort()).toEqual(['passed', 'run_exists']);
  expect(readdirSync(join(project, '.dogfood/runs')).sort()).toEqual(['bad', 'good', 'twin']);
  expect((await dogfoodJson(project, ['audit', 'good', 'bad', 'twin'])).exitCode).toBe(0);
  expect(scratchOf(project)).toEqual([]);
});
