import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { BASE_IMAGE, dogfood, dogfoodJson, REPO, readIn, runScript, shellProject } from '../../support/cli.js';
import { unpackFormat1 } from '../../support/stored.js';
import { tempFolder } from '../../support/temp.js';

test('a run verifies again after it has moved and its fixture is gone, and the original stays', async () => {
  const project = shellProject();
  cpSync(join(REPO, 'fixtures/ledger'), join(project, 'ledger'), { recursive: true });
  const answers = readdirSync(join(project, 'ledger/solution'));
  const script = answers
    .map((name) => `cat > ${name} <<'END'\n${readIn(project, `ledger/solution/${name}`)}END`)
    .join('\n');
  const { json } = await runScript(project, script, ['--fixture', 'ledger']);
  const elsewhere = tempFolder();
  const moved = join(elsewhere, 'moved');
  renameSync(json.dir, moved);
  rmSync(join(project, 'ledger'), { recursive: true });
  const record = readIn(moved, 'run.json');
  const verify = (...flags) => dogfoodJson(elsewhere, ['verify', 'moved', ...flags]);

  const again = await verify();
  expect([again.exitCode, again.json]).toMatchObject([0, { verdict: 'passed', agrees: true, tests: json.tests }]);
  expect(again.json.seal).toBe((await dogfoodJson(elsewhere, ['audit', 'moved'])).json.seal);
  const other = await verify('--verify', 'false', '--image', BASE_IMAGE);
  expect([other.exitCode, other.json]).toMatchObject([1, { verdict: 'failed', agrees: null }]);
  const onHost = await verify('--host');
  expect([onHost.json.verdict, onHost.stderr]).toEqual([
    'passed',
    expect.stringContaining("executes the subject's code"),
  ]);
  expect(readdirSync(join(moved, 'verifications')).filter((name) => name.endsWith('.json'))).toHaveLength(3);
  expect(readIn(moved, 'run.json')).toBe(record);
  expect((await dogfood(elsewhere, ['audit', 'moved'])).exitCode).toBe(0);

  writeFileSync(join(moved, 'workspace/added'), '');
  const withAddition = await verify('--verify', 'test ! -e added');
  expect([withAddition.exitCode, withAddition.json.warnings[0].code]).toEqual([0, 'files_added']);
  writeFileSync(join(moved, 'workspace', answers[0]), 'changed');
  expect(await verify()).toMatchObject({ exitCode: 3, json: { error: { code: 'broken_seal' } } });
});

test('a corrected fixture, or other protected paths, judge a kept run again', { tags: 'slow' }, async () => {
  const testOf = (sum: number): string => `import unittest, calc
class T(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(2, 3), ${sum})
`;
  const files = {
    'f/fixture.toml': '[verify]\ncommand = "python3 -m unittest"\nprotect = ["test_*"]',
    'f/workspace/calc.py': 'def add(a, b): return a - b\n',
    'f/workspace/test_calc.py': testOf(6),
  };
  const project = shellProject({}, files);
  const { json } = await runScript(project, 'sed -i s/-/+/ calc.py; echo "# mine" >>test_calc.py', ['--fixture', 'f']);
  const verify = async (...flags) => (await dogfoodJson(project, ['verify', 'last', ...flags])).json;
  expect([json.verdict, (await verify('--protect', 'docs')).verdict]).toEqual(['tampered', 'failed']);

  writeFileSync(join(project, 'f/workspace/test_calc.py'), testOf(5));
  expect(await verify('--fixture', 'f')).toMatchObject({ verdict: 'tampered', tests: { passed: 1 } });
  writeFileSync(join(project, 'f/fixture.toml'), '');
  expect(await verify('--fixture', 'f')).toMatchObject({
    verdict: 'passed',
    recorded_verdict: 'tampered',
    fixture: { name: 'f' },
    warnings: [{ code: 'workspace_corrected' }],
  });
  expect((await dogfood(project, ['audit', 'last'])).exitCode).toBe(0);
});

test('the image of the tests is taken by its id, wherever its tag has moved', { tags: 'slow' }, async () => {
  const tag = `dogfood-test:moved-${process.pid}`;
  onTestFinished(() => void execaSync('docker', ['rmi', tag]));
  await execa('docker', ['tag', BASE_IMAGE, tag]);
  const project = shellProject(
    {},
    { 'f/fixture.toml': `[verify]\ncommand = "test ! -e /node_modules"\nimage = "${tag}"` },
  );
  const { json } = await runScript(project, 'true', ['--fixture', 'f']);
  await execa('docker', ['tag', 'dogfood-runners:local', tag]);
  const again = await dogfoodJson(project, ['verify', 'last']);
  expect(again.json).toMatchObject({ verdict: 'passed', image_id: json.verify_image_id });
});

test('--repeat exposes a flaky test', async () => {
  // On the host, the test can count its own runs in a folder outside its copy.
  const counter = tempFolder();
  const test = `import os, unittest
class T(unittest.TestCase):
    def test_flaky(self):
        if os.path.isdir("${counter}"):
            runs = len(os.listdir("${counter}"))
            os.mkdir(f"${counter}/{runs}")
            self.assertEqual(runs % 2, 0)
`;
  const project = shellProject({}, { 'task/test_it.py': test });
  await runScript(project, 'true', ['--verify', 'python3 -m unittest']);
  const { json, exitCode } = await dogfoodJson(project, ['verify', 'last', '--host', '--repeat', '3']);
  expect([exitCode, json.flaky, json.agrees]).toEqual([1, ['test_it.T.test_flaky'], false]);
  expect(json.logs.map((log) => readFileSync(log, 'utf8').includes('FAILED'))).toEqual([true, false, true]);
});

test('a run of format 1 whose image is gone says how to get it back, and resumes with another', async () => {
  const { project } = unpackFormat1();
  writeFileSync(join(project, 'dogfood.toml'), `[image]\nuse = "${BASE_IMAGE}"`);
  const { exitCode, json } = await dogfoodJson(project, ['verify', 'last']);
  expect([exitCode, json.error.hint]).toEqual([2, expect.stringMatching(/dogfood build.*--image/)]);
  const resumed = (await dogfoodJson(project, ['resume', 'last', '--image', BASE_IMAGE])).json;
  expect(resumed).toMatchObject({
    verdict: 'passed',
    resumes: [{ after_round: 2, previous_image_id: resumed.rounds[0].image_id }],
  });
  expect(resumed.rounds[2].image_id).not.toBe(resumed.rounds[0].image_id);
});
