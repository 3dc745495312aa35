// The verdict is right, however the fixture lays out or repeats its tests.
import { expect, test } from 'vitest';
import { dogfoodJson, runScript, shellProject } from '../../support/cli.js';

const BUG = 'def add(a, b): return a - b\n';
const fix = (file) => `sed -i 's/a - b/a + b/' ${file}`;
const TEST = 'from calc import add\ndef test_add(): assert add(2, 3) == 5\n';

async function play(verify, files, work) {
  const task = Object.entries({ 'fixture.toml': `[verify]\n${verify}\n`, ...files }).map(([path, text]) => [
    path === 'fixture.toml' ? `calc/${path}` : `calc/workspace/${path}`,
    text,
  ]);
  const project = shellProject({ image: { use: 'dogfood-runners:local' } }, Object.fromEntries(task));
  return (await runScript(project, work, ['--fixture', 'calc'])).json;
}

test('a test that is run again only when it fails need not be run again', async () => {
  const files = { 'calc.py': BUG, 'test_calc.py': TEST };
  const run = await play('command = "python3 -m pytest || python3 -m pytest --last-failed"', files, fix('calc.py'));
  expect(run).toMatchObject({ verdict: 'passed', verification: { fixed: ['test_calc.py::test_add'] } });
});

test('a test that a report lists again for its teardown is one test', async () => {
  const teardown = 'import pytest\n@pytest.fixture(autouse=True)\ndef after():\n  yield\n  assert add(1, 1) == 2\n';
  const verify = 'command = "python3 -m pytest --junitxml=out.xml"\nreport = "out.xml"';
  const run = await play(verify, { 'calc.py': BUG, 'test_calc.py': TEST + teardown }, fix('calc.py'));
  expect(run).toMatchObject({ verdict: 'passed', baseline: { failed: 2 } });
});

test('source in a folder that is only named test can be mended', async () => {
  const files = { 'lib/test/client.py': BUG, 'tests/test_client.py': TEST.replace('calc', 'lib.test.client') };
  const run = await play('command = "python3 -m pytest tests"', files, fix('lib/test/client.py'));
  expect(run).toMatchObject({ verdict: 'passed', warnings: [{ code: 'kept_as_source' }] });
});

test('hidden tests that the command never runs are an error, and a fault for check', async () => {
  const project = shellProject(
    { image: { use: 'dogfood-runners:local' } },
    {
      'calc/fixture.toml': 'verify.command = "python3 -m pytest tests"',
      'calc/workspace/calc.py': BUG,
      'calc/workspace/tests/test_calc.py': TEST,
      'calc/hidden/test_more.py': TEST,
    },
  );
  const unused = { code: 'hidden_tests_unused', message: expect.stringContaining('test_more.py') };
  const { json } = await runScript(project, fix('calc.py'), ['--fixture', 'calc']);
  expect(json).toMatchObject({ verdict: 'error', reasons: [unused] });
  expect((await dogfoodJson(project, ['check', 'calc'])).json.fixtures[0].faults).toMatchObject([unused]);
});
