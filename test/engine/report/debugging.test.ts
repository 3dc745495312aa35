import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, readIn, shellProject } from '../../support/cli.js';
import { texts, useBrowser } from './pages.js';

const open = useBrowser();

const WORKSPACE = {
  '.gitignore': 'build/\n',
  'calc.py': 'def add(a, b):\n    return a - b\n',
  'test_calc.py': `import unittest, calc
class Add(unittest.TestCase):
    def test_sum(self): self.assertEqual(calc.add(2, 3), 5)
    def test_zero(self): self.assertEqual(calc.add(2, 0), 2)
`,
};

function fixture(folder, settings) {
  const files = Object.entries(WORKSPACE).map(([name, text]) => [`${folder}/workspace/${name}`, text]);
  const toml = stringify({ verify: { command: 'python3 -m unittest' }, ...settings });
  return Object.fromEntries([...files, [`${folder}/fixture.toml`, toml]]);
}

test('the terminal and the page each give the cause of a wrong fix, a crash and a timeout', async () => {
  const project = shellProject(
    {},
    {
      ...fixture('tasks/wrong', { prompt: "sed -i 's/a - b/a + 2 * b/' calc.py" }),
      ...fixture('tasks/crash', { prompt: `python3 -c '{}["tool"]'` }),
      ...fixture('tasks/slow', { prompt: 'echo waiting for the lock; sleep 60', limits: { timeout: '2s' } }),
    },
  );
  const causes = ['AssertionError: 8 != 5', "KeyError: 'tool'", 'waiting for the lock'];
  const { stdout, stderr } = await dogfood(project, ['suite', 'tasks']);
  expect(stderr).toMatch(/crash #1 .*the subject exited with 1/);
  const page = await open(project, ['last']);
  for (const cause of causes) {
    expect(stdout).toContain(cause);
    await page.locator('.cause', { hasText: cause }).locator('a').first().click();
    await texts(page, 'article .message').toContainEqual(expect.stringContaining(cause));
    await page.goBack();
  }
});

test('the work is shown apart from ignored files and caches, for the run and for each round', async () => {
  const script = `mkdir -p build; date +%N > build/out; echo calc.py >> .gitignore; python3 -m compileall -q calc.py
    if grep -q 'a - b' calc.py; then sed -i 's/a - b/a * b/' calc.py; else sed -i 's/a \\* b/a + b/' calc.py; fi`;
  const project = shellProject({}, fixture('calc', { rounds: { prompts: [script, script] } }));
  const { json: run } = await dogfoodJson(project, ['run', '--fixture', 'calc']);
  expect(run.ignored).toEqual([expect.stringMatching(/^__pycache__/), 'build/out']);
  expect(run.changes.added).toEqual(run.ignored);
  expect((await dogfood(project, ['show', 'last'])).stdout).toMatch(
    /changed +\.gitignore, calc\.py \(apart from 2 ignored files/,
  );
  const filesIn = async (...flags) =>
    (await dogfoodJson(project, ['diff', 'last', ...flags])).json.diff.match(/^diff /gm).length;
  expect([await filesIn(), await filesIn('--since', '1'), await filesIn('--round', '1', '--all')]).toEqual([2, 2, 4]);
  const all = await dogfood(project, ['diff', 'last', '--all'], { stripFinalNewline: false });
  expect(all.stdout).toBe(readIn(run.dir, 'changes.diff'));

  const page = await open(project, ['last'], { hash: `#${run.id}/rounds/2` });
  await texts(page, 'li:has([open]) .facts code').toEqual(['test_calc.Add.test_zero']);
  await texts(page, '.file:has-text("a * b") ins').toEqual(['    return a * b', '    return a + b']);
});
