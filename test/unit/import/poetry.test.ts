import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { poetryPins, poetryRequirements } from '../../../src/commands/import/environment/python/poetry.js';
import { treeOfTexts } from '../../../src/tree/tree.js';

const LOCK = treeOfTexts({
  'poetry.lock': `
[[package]]
name = "my-fork"
version = "1.0"
source = { type = "git", url = "https://git.test/fork.git", resolved_reference = "abc123" }
[[package]]
name = "private"
version = "2.0"
source = { type = "legacy", url = "https://index.test/simple" }
[[package]]
name = "twice"
version = "1"
[[package]]
name = "twice"
version = "2"`,
});

test.each([
  ['a = "^1.10"', 'a>=1.10,==1.*'],
  ['a = "^0.2.3"', 'a>=0.2.3,==0.2.*'],
  ['a = "~1.2.3"', 'a>=1.2.3,==1.2.*'],
  ['a = "~=1.2"', 'a~=1.2'],
  ['a = "1.19.1"', 'a==1.19.1'],
  ['a = ">= 1.2, < 2 != 1.5.*"', 'a>=1.2,<2,!=1.5.*'],
  ['a = "*"', 'a'],
  ['a = "^1 || ^2"', 'a'],
  ['a = { version = "*", extras = ["x", "y"], python = "<3.7" }', 'a[x,y] ; (python_version < "3.7")'],
  [
    `a = { platform = "win32", markers = "os_name == 'a' or os_name == 'b'" }`,
    `a ; (os_name == 'a' or os_name == 'b') and (sys_platform == "win32")`,
  ],
  [
    'a = [{ version = "1", python = "<3.9" }, { version = "2", python = ">=3.9" }]',
    'a==1 ; (python_version < "3.9")\na==2 ; (python_version >= "3.9")',
  ],
  [
    'My_Fork = { git = "https://git.test/fork.git", branch = "main" }',
    'My_Fork @ git+https://git.test/fork.git@abc123',
  ],
  [
    'a = { git = "git@git.test:team/a.git", tag = "v1", subdirectory = "lib" }',
    'a @ git+ssh://git@git.test/team/a.git@v1#subdirectory=lib',
  ],
  ['a = { url = "https://files.test/a.whl" }', 'a @ https://files.test/a.whl'],
  ['python = "^3.9"\na = { path = "../a" }\nb = { file = "b.whl" }', ''],
])('pip is asked for what Poetry means by %s', (text, expected) => {
  expect(poetryRequirements({ dependencies: parse(text) }, LOCK).join('\n')).toBe(expected);
});

test('a lock file pins the packages of an index that it has once', () => {
  expect(poetryPins(LOCK)).toEqual(['private==2.0']);
});
