import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { BASE_IMAGE, REPO } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';

const NPM = ['--prefer-offline', '--no-audit', '--no-fund'];

const USER_PROGRAM = `
import { DogfoodError, run, type Verdict } from 'dogfood-launcher';
const result = await run({ fixture: 'task', prompt: 'true', verify: 'true' });
const verdict: Verdict = result.verdict;
// @ts-expect-error: the types are real ones, and not any
result.verdict satisfies number;
const refusal = await run({}).catch((error) => error instanceof DogfoodError && error.code);
console.log(verdict, refusal);
`;

/** The checkout's files as they are now, committed in a repository of their own, with nothing built. */
async function freshClone() {
  const clone = tempFolder();
  const { stdout } = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: REPO,
  });
  for (const path of stdout.split('\0').filter((one) => one && existsSync(join(REPO, one)))) {
    cpSync(join(REPO, path), join(clone, path));
  }
  const git = (...args) => execa('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd: clone });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'All'],
  ])
    await git(...args);
  return clone;
}

async function packed() {
  const folder = tempFolder();
  // dist/ is built already, and other tests are using it.
  await execa('npm', ['pack', '--ignore-scripts', '--pack-destination', folder], { cwd: REPO });
  return join(folder, readdirSync(folder)[0]);
}

async function expectMainJobFrom(source) {
  const cwd = tempFolder({
    'package.json': '{"type": "module", "private": true}',
    'dogfood.toml': `[image]\nuse = "${BASE_IMAGE}"\n[subject]\ncommand = ["sh", "-c", "{prompt}"]`,
    'task/README': '',
    'model.toml': '[[step]]\ntext = "Hello."',
    'main.ts': USER_PROGRAM,
  });
  await execa('npm', ['install', ...NPM, source], { cwd });
  const dogfood = (...args) => execa(join(cwd, 'node_modules/.bin/dogfood'), args, { cwd });

  // These flags reach for the files that ship beside the code: seccomp profile, relay, test hooks and page.
  const taskqueue = 'node_modules/dogfood-launcher/fixtures/taskqueue';
  const fix = `cd /workspace && tar -xf /config/config.tar`;
  await execa('tar', ['-cf', 'fix.tar', '-C', `${taskqueue}/solution`, 'taskqueue'], { cwd });
  const { stdout } = await dogfood(
    'run',
    '--fixture',
    taskqueue,
    '--config',
    'fix.tar',
    '--nested',
    '--script',
    'model.toml',
    '--',
    fix,
  );
  expect(stdout).toContain('6/15 before, 15/15 after');
  await dogfood('report', 'last');
  expect((await dogfood('init', '--preset', 'pi')).stdout).toContain('docker/pi/Dockerfile');

  const types = [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2023',
    '--types',
    'node',
    '--typeRoots',
    join(REPO, 'node_modules/@types'),
  ];
  await execa(join(REPO, 'node_modules/.bin/tsc'), [...types, 'main.ts'], { cwd });
  expect((await execa(process.execPath, ['main.js'], { cwd })).stdout).toBe('passed no_fixture');
}

const TITLE = 'the command and the typed library do the main job';

test(`installed from npm pack, ${TITLE}`, { timeout: 400_000 }, async () => {
  await expectMainJobFrom(await packed());
});

test(`installed from a git URL, ${TITLE}`, { timeout: 400_000, tags: 'slow' }, async () => {
  await expectMainJobFrom(`git+file://${await freshClone()}`);
});
