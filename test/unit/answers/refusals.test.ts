import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discoverFixtures } from '../../../src/config/discover.js';
import { loadFixture } from '../../../src/config/fixture.js';
import { harborTask } from '../../support/benchmarks.js';
import { dogfoodJson, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';

const NO_ENGINE = { env: { DOCKER_HOST: 'unix:///nonexistent/docker.sock' } };
const FILES = {
  'old/a/task.yaml': 'instruction: say hello\n',
  'old/a/solution.sh': 'echo hello\n',
  'all/a/fixture.toml': '',
  'all/a/workspace/src/calc.py': '',
  'all/a/hidden/check': '',
  'report/fixture.toml': '[verify]\nreport = "out.tap"\n',
  'bare/workspace/a': '',
  'bare/solution/a': '',
  'beside/fixture.toml': '',
  'beside/workspace/a': '',
  'beside/hidden_tests/test_a.py': '',
  ...harborTask('harbor/a'),
  ...harborTask('unfinished', {}, { 'task.toml': undefined }),
};

test.each([
  [['run', '--fixture', 'old/a'], /is a Terminal-Bench 1 task.*Convert it/],
  [['suite', 'old'], /is a Terminal-Bench 1 task.*Convert it/],
  [['run', '--workspace', 'all/a'], /is a whole task.*Give --fixture/],
  [['run', '--fixture', 'all/a'], /has hidden\/, but no test command.*--verify CMD/],
  [['suite', 'report'], /has report under \[verify\], but no test command/],
])('%j is exit 2', async (args, words) => {
  const { exitCode, json } = await dogfoodJson(shellProject({}, FILES), [...args, '--prompt', 'true'], NO_ENGINE);
  expect([exitCode, `${json.error.message} ${json.error.hint}`]).toEqual([2, expect.stringMatching(words)]);
});

test.each([
  ['old', /Terminal-Bench 1/],
  ['all', /a folder of tasks \(a\)/],
  ['harbor', /a folder of tasks \(a\)/],
  ['all/a/workspace', /only a part/],
  ['all/a/workspace/src', /only a part/],
  ['all/a/hidden', /only a part/],
  ['harbor/a/environment', /only a part/],
  ['bare', /without its fixture.toml/],
  ['unfinished', /without its task.toml/],
  ['beside', /has hidden_tests beside its fixture.toml/],
])('%s is no fixture', (folder, words) => {
  expect(() => loadFixture(join(tempFolder(FILES), folder))).toThrow(words);
});

test('a project with fixtures is a plain folder, and so is a workspace without hidden tests', () => {
  const root = tempFolder({ ...FILES, 'dogfood.toml': '', 'open/fixture.toml': '', 'open/workspace/a': '' });
  for (const folder of [root, join(root, 'open/workspace')]) expect(loadFixture(folder).workspace).toBe(folder);
});

test('a collection is not run without the tasks that lie behind a link, or lack their file', () => {
  const root = tempFolder(FILES);
  const [all, link] = [join(root, 'all'), join(root, 'all/link')];
  symlinkSync('../harbor', link);
  expect(() => discoverFixtures([all])).toThrow(/all\/link would be left out/);
  expect(discoverFixtures([all, link]).fixtures).toHaveLength(2);
  symlinkSync('../bare', join(root, 'harbor/bare'));
  expect(() => discoverFixtures([join(root, 'harbor')])).toThrow(/without its fixture.toml/);
});
