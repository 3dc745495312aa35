import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { harborTask } from '../../support/benchmarks.js';
import { dogfood, dogfoodJson, shellProject } from '../../support/cli.js';
import { GRANT, PROFILES, play, ROOT, score, separateContract, separateTask } from '../contract/separate-contract.js';

const SLOW = { tags: 'slow' };
const separate = (settings, check, files = {}) => shellProject({}, separateTask(settings, check, files));

separateContract(shellProject);

test.for(PROFILES)('%s: control runs tell a broken verifier from missing work', SLOW, async ([, flags]) => {
  const files = {
    'solution/solve.sh': 'echo hello > answer',
    'tests/test.sh': '#!/bin/bash\n[ -e /app/answer ] || exit 1\necho 1 > /logs/verifier/reward.txt',
  };
  const project = separate({ artifacts: ['/app/answer'] }, '', files);
  expect((await play(project, 'true', flags)).json).toMatchObject({ verdict: 'failed' });
  writeFileSync(join(project, 'task/tests/test.sh'), '#!/bin/bash\nexit 1');
  const { json } = await play(project, 'echo hello > answer', flags);
  expect([json.verdict, json.reasons[0].code]).toEqual(['error', 'no_reward']);

  writeFileSync(join(project, 'task/tests/test.sh'), score('cmp /app/answer /tests/expected'));
  const again = (...more) => dogfoodJson(project, ['verify', 'last', '--fixture', 'task', ...flags.slice(1), ...more]);
  expect((await again()).exitCode).toBe(2);
  expect((await again(GRANT)).json.verdict).toBe('passed');
});

test('without root, an artifact that only root can write ends the run before the subject', SLOW, async () => {
  const fixture = {
    'own/fixture.toml': '[verify]\ncommand = "false"\nenvironment_mode = "separate"\nartifacts = ["/srv/answer"]',
  };
  const project = shellProject({}, { ...separateTask({ artifacts: ['/srv/answer'] }, 'true'), ...fixture });
  const refused = await dogfood(project, ['run', '--fixture', 'task', GRANT, '--', 'true']);
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringMatching('--allow-root.*needs /srv/answer') });
  const { json } = await dogfoodJson(project, ['run', '--fixture', 'own', '--', 'true']);
  expect(json).toMatchObject({ verdict: 'error', rounds: [], reasons: [{ code: 'root_withheld' }] });
});

test('artifacts that are too large are left behind, and that is no error', SLOW, async () => {
  const project = separate({ artifacts: ['/usr'], environment: { storage_mb: 5 } }, '[ -e /usr/marker ]');
  const { json } = await play(project, 'touch /usr/marker', ROOT);
  expect(json).toMatchObject({ verdict: 'failed', uncollected: [{ why: expect.stringContaining('more than 5') }] });
  expect(readdirSync(join(json.dir, 'artifacts/round-1'))).toEqual(['logs']);
});

test.for(PROFILES)('%s: each step has its own verifier, artifacts and logs', SLOW, async ([, flags]) => {
  const steps = [{ name: 'one', artifacts: ['/app/one'], verifier: { environment_mode: 'separate' } }, { name: 'two' }];
  const files = {
    'instruction.md': undefined,
    'solution/solve.sh': undefined,
    'steps/one/instruction.md': 'touch one other /logs/artifacts/first',
    'steps/one/tests/test.sh': score('[ -e one ] && [ ! -e other ] && [ -e /logs/artifacts/first ]'),
    'steps/two/instruction.md': 'true',
    'steps/two/tests/test.sh': score('[ -e other ] && [ ! -e /logs/artifacts/first ]'),
  };
  const project = shellProject({}, harborTask('task', { steps }, files));
  const { json } = await dogfoodJson(project, ['run', '--fixture', 'task', '--rounds', '1', ...flags]);
  expect(json.rounds.map(({ rewards }) => rewards)).toEqual([{ reward: 1 }]);
  const whole = (await dogfoodJson(project, ['run', '--fixture', 'task', ...flags])).json;
  expect([whole.verdict, whole.separate_verifier]).toEqual(['passed', undefined]);
  expect(existsSync(join(whole.dir, 'artifacts/round-1/app/one'))).toBe(true);
});

test('a fixture under root can have separate tests too', SLOW, async () => {
  const project = shellProject(
    {},
    {
      'task/fixture.toml': `prompt = "Go"
        [environment]
        image = "dogfood-base:local"
        user = "root"
        [verify]
        command = "grep -q done answer && grep -q done /srv/copy && [ ! -e /srv/other ]"
        environment_mode = "separate"
        artifacts = ["/srv/copy"]
        collect = [{ command = "cp answer /srv/copy" }]
        [[assert]]
        command = "[ -e /srv/copy ] && [ ! -e /srv/other ]"`,
      'task/workspace/answer': 'no',
      'task/solution/answer': 'done',
    },
  );
  const { json } = await play(project, 'echo done > answer; touch /srv/other', ROOT);
  expect(json).toMatchObject({ verdict: 'passed', separate_verifier: true });
  expect((await dogfoodJson(project, ['verify', 'last', '--allow-root'])).json).toMatchObject({ agrees: true });
  const forged = await play(project, `printf '#!/bin/sh' > /usr/bin/grep`, ROOT);
  expect(forged.json.verdict).toBe('failed');
  const checked = await dogfoodJson(project, ['check', 'task', '--repeat', '1', ...ROOT]);
  expect(checked.json.fixtures).toMatchObject([{ sound: true }]);
});

test('a service that could not give its artifact ends the run before the subject', SLOW, async () => {
  const project = separate({ artifacts: [{ source: '/tmp/dump', service: 'db' }] }, 'true', {
    'environment/docker-compose.yaml': 'services: { db: { build: ./db, command: [sleep, "600"] } }',
    'environment/db/Dockerfile': 'FROM dogfood-base:local\nRUN rm /usr/bin/tar',
  });
  const reasons = [{ code: 'service_failed', message: expect.stringContaining('has no tar') }];
  expect((await play(project, 'true', ROOT)).json).toMatchObject({ verdict: 'error', rounds: [], reasons });
});

test('work that lies in an artifact alone gives no warning that nothing changed', SLOW, async () => {
  const fixture =
    '[verify]\ncommand = "[ -e /tmp/answer ]"\nenvironment_mode = "separate"\nartifacts = ["/tmp/answer"]';
  const project = shellProject({}, { 'own/fixture.toml': fixture, 'own/workspace/readme': '' });
  const { json } = await dogfoodJson(project, ['run', '--fixture', 'own', '--', 'touch /tmp/answer']);
  expect([json.verdict, json.warnings.map(({ code }) => code).includes('no_changes')]).toEqual(['passed', false]);
});
