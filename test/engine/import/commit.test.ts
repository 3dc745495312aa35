import { readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadFixture } from '../../../src/config/fixture.js';
import { dogfood, runScript, shellProject } from '../../support/cli.js';
import { commit, git } from '../../support/git.js';
import { tempFolder } from '../../support/temp.js';

const testOf = (condition) =>
  `import importlib.util, unittest, calc\nclass T(unittest.TestCase):\n  def test(self): assert ${condition}\n`;

test('a range keeps its sound commits, and the real commit passes: with a renamed test and one that always fails', async () => {
  const repo = commit(tempFolder(), {
    'calc.py': 'TWO = 3',
    'legacy.py': '',
    'tests/test_old.py': testOf('calc.TWO == 3'),
    'tests/test_net.py': testOf('False'),
  });
  for (const path of ['legacy.py', 'tests/test_old.py']) rmSync(join(repo, path));
  const mended = testOf('calc.TWO == 2 and not importlib.util.find_spec("legacy")');
  commit(repo, { 'calc.py': 'TWO = 2', 'tests/test_new.py': mended }, 'Fix two');
  const patch = git(repo, 'show', '--format=');
  commit(repo, { 'calc.py': 'TWO = 1 + 1', 'tests/test_net.py': testOf('0') }, 'Tidy');

  const project = shellProject();
  const args = [
    'import',
    'commit',
    'HEAD~2..HEAD',
    '--repo',
    repo,
    '--out',
    'out',
    '--repeat',
    '1',
    '--output',
    'json',
  ];
  const { stdout, exitCode } = await dogfood(project, args);
  const { imported, dropped } = JSON.parse(stdout);
  expect(dropped).toMatchObject([
    { title: 'Tidy', reasons: [{ code: 'solution_fails' }, { code: 'passes_untouched' }] },
  ]);
  expect(imported).toMatchObject([{ title: 'Fix two', sound: true, optional: ['test_net.T.test'] }]);
  expect(exitCode).toBe(0);
  const [{ fixture }] = imported;
  expect(readdirSync(join(project, 'out'))).toEqual([basename(fixture)]);
  expect(loadFixture(fixture).verify.optional).toEqual(['test_net.T.test']);

  const { json } = await runScript(project, `git apply <<'END'\n${patch}END`, ['--fixture', fixture]);
  expect([json.verdict, json.verification.fixed]).toEqual(['passed', ['test_new.T.test']]);
});
