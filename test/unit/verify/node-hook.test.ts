import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/temp.js';

test.each([
  ['in a line', 'const a = 1;\nconst = 2;\n'],
  ['at the end of the file', 'const a = 1;\nif (a'],
  ['in an unfinished template', 'const a = 1;\nnew Error(`ex'],
  ['after the last line', 'if (1) {\n'],
])('node --test: a syntax error %s keeps its place', (_name, source) => {
  const cwd = tempFolder({ 'a.test.mjs': "import './bad.mjs';", 'bad.mjs': source });
  cpSync(join(import.meta.dirname, '../../../docker/container/hooks/node'), join(cwd, 'hooks'), { recursive: true });
  spawnSync(process.execPath, ['--test', '--test-reporter=./hooks/node-test.mjs', 'a.test.mjs'], { cwd });
  expect(readFileSync(join(cwd, 'events'), 'utf8')).toMatch(/SyntaxError: .* at \S+\/bad\.mjs:2"/);
});
