import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { readIn, runScript, shellProject } from '../../support/cli.js';
import { expectSealed, isRunning, SLOW, TASK, TRANSPORTS, VERIFY } from '../contract/rig.js';

const HOG = `python3 -c 'held = b"x" * 2**29'`;

function runWith(sandbox, script, flags = []) {
  return runScript(shellProject({ sandbox }, flags.length > 0 ? TASK : {}), script, flags);
}

function expectStop({ json, exitCode }, stop, setting) {
  expect(json).toMatchObject({ verdict: 'incomplete', rounds: [{ stop, detail: { code: setting } }] });
  expect(json.reasons[0].hint).toContain(setting);
  expect(exitCode).toBe(1);
}

test('time ends a subject that ignores SIGTERM and keeps writing, and the tests still run', async () => {
  const marker = randomUUID();
  const loop = 'trap "" TERM INT HUP; while :; do date +%N >>log; sleep 0.01; done';
  const result = await runWith(
    { timeout: '2s' },
    `echo 42 >answer; setsid sh -c '${loop}' ${marker} & ${loop}`,
    VERIFY,
  );
  expectStop(result, 'timeout', 'timeout');
  expect(result.json).toMatchObject({ tests: { passed: 1 }, rounds: [{ exit_code: null }] });
  expect(isRunning(marker)).toBe(false);
  await expectSealed(result.json.dir, result.json.dir);
});

test('silence ends a subject, but not while either stream speaks', async () => {
  const talk = 'for i in 1 2 3 4 5 6 7 8 9 10; do echo $i >&2; sleep 0.25; done';
  const result = await runWith({ idle_timeout: '2s' }, `${talk}; sleep 600`);
  expectStop(result, 'idle', 'idle_timeout');
  expect(readIn(result.json.dir, 'out/stderr.log')).toMatch(/10\n$/);
});

test('memory ends a subject', async () => {
  expectStop(await runWith({ memory: '64m' }, `exec ${HOG}`), 'oom', 'memory');
});

test('a child killed for memory is reported, though the subject goes on', async () => {
  const { json } = await runWith({ memory: '64m' }, `${HOG}; echo 42 >answer`, VERIFY);
  expect(json).toMatchObject({ verdict: 'passed', rounds: [{ stop: 'exited', exit_code: 0 }] });
  expect(json.warnings).toContainEqual(expect.objectContaining({ code: 'memory' }));
});

test('an exit code of 137 is no proof of a limit', async () => {
  expect((await runWith({}, 'kill -KILL $$')).json.rounds).toMatchObject([{ stop: 'exited', exit_code: 137 }]);
});

test('output ends a subject, and no more than the limit is kept', async () => {
  const result = await runWith({ max_output: '100k' }, 'yes | tr -d "\\n"');
  expectStop(result, 'limit', 'max_output');
  expect(statSync(join(result.json.dir, 'out/stdout.log')).size).toBe(100 * 1024);
});

describe.each(TRANSPORTS)('with the %s transport, size', (transport) => {
  test('ends a subject that is still running, counting its home and state too', async () => {
    const script = 'for place in . ~ /state; do head -c 2M /dev/urandom >$place/file; done; sleep 600';
    expectStop(await runWith({ transport, max_workspace: '5m' }, script), 'limit', 'max_workspace');
  });

  test('is noticed when the subject was done between two looks', async () => {
    const script = 'head -c 6M /dev/urandom >file';
    expectStop(await runWith({ transport, max_workspace: '5m' }, script), 'limit', 'max_workspace');
  });
});

test.each([
  ['no network', []],
  ['the gateway', ['--allow-host', '127.0.0.1:1']],
])('with %s, the pids limit holds, and is reported', { tags: 'slow' }, async (_, flags) => {
  const script = `exec python3 -c '
import os, time
made = 0
try:
    while os.fork(): made += 1
except OSError:
    print(made, flush=True)
time.sleep(600)'`;
  const { json } = await runWith({ pids: 20, timeout: '4s' }, script, flags);
  expect(Number(readIn(json.dir, 'out/stdout.log'))).toBe(18);
  expect(json.warnings).toContainEqual(expect.objectContaining({ code: 'pids' }));
});

test('600 orphans neither fill the pids limit nor hold up the end', { tags: 'slow' }, async () => {
  const marker = randomUUID();
  const script = `for i in $(seq 600); do (true &) || exit 1; done; sh -c 'sleep 600; :' ${marker} &`;
  expect((await runWith({}, script)).json.rounds).toMatchObject([{ stop: 'exited', exit_code: 0 }]);
  expect(isRunning(marker)).toBe(false);
});

function sparse(file, size) {
  writeFileSync(file, '');
  truncateSync(file, size);
}

test.each([
  ['a file past 1 GiB', (task) => sparse(join(task, 'huge'), 2 ** 40), /huge is larger than/],
  ['more than 8 GiB', (task) => [...'123456789'].map((name) => sparse(join(task, name), 2 ** 30)), /holds more than/],
  ['too deep a tree', (task) => mkdirSync(join(task, 'd/'.repeat(300)), { recursive: true }), /200 folders deep/],
  ['a FIFO', (task) => execa('mkfifo', [join(task, 'pipe')]), /pipe is not a regular file/],
  ...(SLOW ? [['more than 500,000 files', manyFiles, /holds more than 500000 files/]] : []),
])('a fixture with %s is refused before anything starts', async (_what, spoil, message) => {
  const project = shellProject();
  await spoil(join(project, 'task'));
  const { json, exitCode } = await runScript(project, 'true');
  expect(json.error).toMatchObject({ code: 'bad_fixture', message: expect.stringMatching(message) });
  expect(exitCode).toBe(2);
  expect(existsSync(join(project, '.dogfood/runs'))).toBe(false);
});

function manyFiles(task) {
  return execa('sh', ['-c', 'seq 500001 | xargs touch'], { cwd: task });
}
