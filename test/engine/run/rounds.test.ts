import { appendFileSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, eventually, REPO, readIn, runScript, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';

const MIGRATION = join(REPO, 'fixtures/migration');
const EDITS =
  's/ui.legacy import markup/ui.element import Element/; s/-> str/-> Element/; s/markup(/Element(/; s/css=/classes=/';
const migrate = (count) => `grep -l ui.legacy components/*.py | head -${count} | xargs -r sed -i '${EDITS}'`;

function subject(script, more = {}, files = {}) {
  const command = ['sh', '-c', `cp {prompt_file} /state/prompt-{round}; ${script}`];
  return shellProject({ subject: { command, ...more } }, files);
}

const start = (project, fixture, ...flags) =>
  dogfoodJson(project, ['run', '--fixture', fixture, '--run-id', 'r', ...flags]);
const passes = ({ rounds }) => rounds.map(({ tests }) => tests.passed);

test('ten a round finishes the migration, though the launcher is killed at random moments', {
  tags: 'slow',
}, async () => {
  const project = subject(migrate(10));
  const dir = join(project, '.dogfood/runs/r');
  const finished = () => JSON.parse(readIn(dir, 'run.json')).rounds.filter(({ stop }) => stop === 'exited').length;
  let launcher = dogfood(project, ['run', '--fixture', MIGRATION, '--run-id', 'r']);
  await eventually(() => existsSync(join(dir, 'snapshots/round-0.json')));
  for (const delay of fc.sample(fc.integer({ min: 0, max: 2500 }), { seed: 3, numRuns: 7, unbiased: true })) {
    await setTimeout(delay);
    launcher.kill('SIGKILL');
    await launcher;
    launcher = dogfood(project, ['resume', 'r', '--output', 'json']);
  }
  const { exitCode, stdout } = await launcher;
  const record = JSON.parse(stdout);
  expect([exitCode, record.verdict, record.tests.passed]).toEqual([0, 'passed', 200]);
  expect(record.resumes.length).toBeGreaterThan(0);
  expect(record.rounds.map(({ round }) => round)).toEqual(Array.from({ length: finished() }, (_, index) => index + 1));
  // A round that was cut off may have done its ten already, but no round's work is ever lost.
  for (const [index, passed] of passes(record).entries()) expect(passed).toBeGreaterThanOrEqual(10 * (index + 1));
  const ends = readIn(dir, 'events.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'round.finished');
  expect(new Set(ends.map(({ round }) => round)).size).toBe(ends.length);
  expect((await dogfood(project, ['audit', 'r'])).exitCode).toBe(0);
});

test('a subject that stops making progress is stopped, and its rounds can be looked at', { tags: 'slow' }, async () => {
  const project = subject(`case {round} in 1|2) ${migrate(10)};; 3) git checkout -q components; exit 9;; esac`);
  const { json, exitCode } = await start(project, MIGRATION);
  expect([exitCode, json.verdict, json.reasons[0].code]).toEqual([1, 'incomplete', 'stalled']);
  expect(passes(json)).toEqual([10, 20, 0, 0, 0]);
  expect(json.rounds.map(({ regressions }) => regressions.length)).toEqual([0, 0, 20, 0, 0]);
  expect(readIn(json.dir, 'state/prompt-1')).toMatch(/PLAN\.md.*Do not edit or remove the tests/s);
  expect(readIn(json.dir, 'state/prompt-3')).toMatch(/20 of 200 pass.*Failing: .*git log/s);
  expect((await dogfoodJson(project, ['diff', 'r', '--round', '2'])).json.changes.modified).toHaveLength(20);
  expect(
    (await dogfoodJson(project, ['diff', 'r', '--since', '1', '--round', '2'])).json.changes.modified,
  ).toHaveLength(10);
  expect((await dogfoodJson(project, ['verify', 'r', '--round', '1'])).json).toMatchObject({
    tests: { passed: 10 },
    agrees: true,
  });
  expect((await dogfood(project, ['show', 'r'])).stdout).toMatch(/2 +exited 0 +\S+ +20\/200 +##\.+/);
});

test('a round that times out is recorded and the next starts; tampering ends the run', { tags: 'slow' }, async () => {
  const project = subject('case {round} in 1) sleep 60;; 2) rm tests/*.py;; esac');
  const { json, exitCode } = await start(project, MIGRATION, '--timeout', '1s');
  expect([exitCode, json.verdict, json.rounds.map(({ stop }) => stop)]).toEqual([3, 'tampered', ['timeout', 'exited']]);
});

test('a rewritten test ends no run, and is tampering only if the original fails in the end', {
  tags: 'slow',
}, async () => {
  const files = { 'task/tests/run.sh': 'test -f done\n' };
  const run = async (last: string) => {
    const script = `if [ -e /state/began ]; then ${last}; else touch /state/began; echo true >tests/run.sh; fi`;
    const project = shellProject({ subject: { command: ['sh', '-c', script] } }, files);
    const { json } = await runScript(project, 'work', ['--verify', 'sh tests/run.sh', '--rounds', '2']);
    const again = await dogfoodJson(project, ['verify', 'last']);
    return [json.verdict, again.json.verdict, json.rounds.length, json.tampered];
  };
  expect(await Promise.all([run('touch done'), run('true')])).toEqual([
    ['passed', 'passed', 2, []],
    ['tampered', 'tampered', 2, ['tests/run.sh']],
  ]);
});

test('later prompts reveal nothing of hidden tests', async () => {
  const { json } = await start(subject('true'), join(REPO, 'fixtures/ledger'), '--rounds', '2');
  expect(json.verification.still_failing.length).toBeGreaterThan(0);
  expect(readIn(json.dir, 'state/prompt-2')).not.toMatch(/\d+ of \d+ pass|test_/);
});

test('a fixed sequence runs to its end, across a Ctrl-C, with the continuing command', { tags: 'slow' }, async () => {
  const fixture = '[verify]\ncommand = "true"\n[rounds]\nprompts = ["one", "two", "three"]';
  const later = 'if [ {round} = 2 ] && mkdir /state/once; then sleep 60; fi; echo "later $0" >> log';
  const project = subject(
    'echo "first $(cat {prompt_file})" >> log',
    { continue_command: ['sh', '-c', later, '{prompt}'] },
    { 'f/fixture.toml': fixture },
  );
  const dir = join(project, '.dogfood/runs/r');
  const launcher = dogfood(project, ['run', '--fixture', 'f', '--run-id', 'r']);
  await eventually(() => existsSync(join(dir, 'state/once')));
  expect((await dogfoodJson(project, ['resume', 'r'])).json.error.code).toBe('run_is_live');
  launcher.kill('SIGINT');
  expect((await launcher).exitCode).toBe(130);
  const seal = readIn(dir, 'SHA256SUMS');

  const { json } = await dogfoodJson(project, ['resume', 'r']);
  expect([json.verdict, json.rounds.length, json.signal]).toEqual(['passed', 3, undefined]);
  expect(readIn(dir, 'workspace/log')).toBe('first one\nlater two\nlater three\n');
  expect(readIn(dir, 'history/1/SHA256SUMS')).toBe(seal);
  expect(JSON.parse(readIn(dir, 'history/1/run.json')).signal).toBe('SIGINT');
});

test('used-up rounds can be resumed, with what is granted today and nothing from the record', {
  tags: 'slow',
}, async () => {
  const project = subject('echo "{round}:$KEY" | wc -c >> log');
  const env = { KEY: 'made-up-key-0003' };
  const flags = [
    '--fixture',
    'task',
    '--run-id',
    'r',
    '--prompt',
    'p',
    '--verify',
    'test $(wc -l < log) = 3',
    '--rounds',
    '2',
  ];
  const first = await dogfoodJson(project, ['run', ...flags, '--provider-env', 'KEY', '--network', 'bridge'], { env });
  expect([first.json.verdict, first.json.reasons[0].code]).toEqual(['incomplete', 'rounds_used_up']);
  expect((await dogfoodJson(project, ['resume', 'r', '--rounds', '2'])).exitCode).toBe(2);
  const { json } = await dogfoodJson(project, ['resume', 'r'], { env });
  expect(json).toMatchObject({ verdict: 'passed', forwarded_env: [], isolation: { network: 'none' } });
  expect(readIn(json.dir, 'workspace/log')).toBe('19\n19\n3\n');
});

test('a run that was altered is not resumed, with or without its seal', { tags: 'slow' }, async () => {
  const project = subject('true');
  const { dir } = (await start(project, 'task', '--prompt', 'p', '--verify', 'false')).json;
  const refusal = async () => {
    const { exitCode, json } = await dogfoodJson(project, ['resume', 'r']);
    return [exitCode, json.error.code];
  };
  appendFileSync(join(dir, 'workspace/README'), 'edited');
  expect(await refusal()).toEqual([3, 'broken_seal']);
  rmSync(join(dir, 'SHA256SUMS'));
  expect(await refusal()).toEqual([3, 'broken_seal']);

  const outside = tempFolder({ 'live/placeholder': '' });
  symlinkSync('nobody', join(outside, 'live/1'));
  symlinkSync(join(outside, 'live'), join(dir, 'live'));
  expect(await refusal()).toEqual([3, 'unsafe_path']);
  expect(readdirSync(join(outside, 'live')).sort()).toEqual(['1', 'placeholder']);
});
