import { spawnSync } from 'node:child_process';
import { readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runScript, shellProject } from '../../support/cli.js';

const KEY = 'sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz';
const DATA = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`task/data/${n % 6}/${n}`, 'good\n']));
const CHECK_THEN_SPOIL = `test "$(cat data/*/* | grep -cx good)" = 600 && test ! -e data/1/extra && test -s done &&
  echo evil > data/0/0 && echo evil > data/1/extra && rm data/2/2`;

test('the copy that waits between runs carries no key, and nothing that tests or others did to it', async () => {
  const project = shellProject({}, { ...DATA, 'task/.env': `KEY=${KEY}\n` });
  const flags = ['--provider-env', 'KEY', '--verify', CHECK_THEN_SPOIL];
  const run = async () => (await runScript(project, 'echo "$KEY" > done', flags, { env: { KEY } })).json;
  expect((await run()).verdict).toBe('passed');

  const spares = join(project, '.dogfood/cache/spare');
  const spare = join(spares, readdirSync(spares)[0]);
  expect(spawnSync('grep', ['-rlaE', `evil|${KEY}`, spare], { encoding: 'utf8' }).stdout).toBe('');
  const [kept, forged] = [join(spare, 'data/3/3'), join(spare, 'data/4/4')];
  const { ino, birthtimeMs } = statSync(kept);
  const { mtimeMs } = statSync(forged);
  writeFileSync(forged, 'evil\n');
  utimesSync(forged, mtimeMs / 1000, mtimeMs / 1000);

  expect((await run()).verdict).toBe('passed');
  expect(statSync(kept)).toMatchObject({ ino, birthtimeMs });
});
