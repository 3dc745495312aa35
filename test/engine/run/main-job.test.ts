import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { scanTree } from '../../../src/tree/scan.js';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, runScript, shellProject, TASKQUEUE } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { identities } from '../../unit/tree/trees.js';

test('a build in a git checkout fixes taskqueue, and all the evidence is kept', async () => {
  const image = `main-job-${process.pid}:local`;
  const project = tempFolder({
    'docker/Dockerfile': `FROM ${BASE_IMAGE} AS runtime\nCOPY fix /fix\nFROM runtime\nRUN false\n`,
    'dogfood.toml': `[image]\ntarget = "runtime"\nname = "${image}"\n[subject]\ncommand = ["sh", "-c", "cat {config}; echo $0 >&2; cp -r /fix/. .", "{prompt}"]`,
  });
  const config = join(tempFolder({ 'agent.toml': 'model = "small"\n' }), 'agent.toml');
  chmodSync(config, 0o600);
  cpSync(join(TASKQUEUE, 'solution'), join(project, 'fix'), { recursive: true });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], {
      cwd: project,
      encoding: 'utf8',
    });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  const fixtureBefore = identities(await scanTree(TASKQUEUE));
  expect((await dogfoodJson(project, ['build'])).json.built).toBe(true);

  const flags = [
    '--no-build',
    '--image',
    image,
    '--config',
    config,
    '--provider-env',
    'MY_API_KEY',
    '--fixture',
    TASKQUEUE,
  ];
  const args = [
    'run',
    ...flags,
    '--run-id',
    'lh-taskqueue-01',
    '--network',
    'bridge',
    '--',
    'Read README.md and fix the tests',
  ];
  const env = { MY_API_KEY: 'made-up-key-0002' };
  const { exitCode, json } = await dogfoodJson(join(project, 'docker'), args, { env });

  const commit = git('rev-parse', 'HEAD').trim();
  expect(json).toMatchObject({
    format: 1,
    verdict: 'passed',
    reasons: [],
    baseline: { passed: 6, failed: 9, skipped: 0 },
    tests: { passed: 15, failed: 0, skipped: 0 },
    rounds: [{ stop: 'exited', exit_code: 0 }],
    provenance: { source_commit: commit, image_commit: commit, dirty: false, built: false, match: 'content' },
    isolation: { network: 'bridge', read_only_root: true, pids: 512 },
    forwarded_env: ['MY_API_KEY'],
    changes: {
      added: [],
      deleted: [],
      modified: ['models', 'parser', 'scheduler', 'store'].map((name) => `taskqueue/${name}.py`),
    },
    dir: join(project, '.dogfood/runs/lh-taskqueue-01'),
  });
  expect(exitCode).toBe(0);
  const { dir, ...stored } = json;
  expect(JSON.parse(readIn(dir, 'run.json'))).toEqual(stored);
  expect(JSON.parse(readIn(dir, 'provenance.json'))).toEqual(json.provenance);
  expect(readIn(dir, 'out/stdout.log')).toBe('model = "small"\n');
  expect(readIn(dir, 'out/stderr.log')).toBe('Read README.md and fix the tests\n');
  execFileSync('git', ['apply', '--check', join(dir, 'changes.diff')], { cwd: copyOf(join(TASKQUEUE, 'workspace')) });
  expect(identities(await scanTree(TASKQUEUE))).toEqual(fixtureBefore);
  expect(git('status', '--porcelain')).toBe('');

  const again = await dogfoodJson(project, args, { env });
  expect([again.exitCode, again.json.error.code]).toEqual([2, 'run_exists']);
  await dogfood(project, ['rm', 'last']);
  execFileSync('docker', ['rmi', image], { stdio: 'pipe' });
});

function copyOf(folder) {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

test('a fixture is copied exactly, under any name, into a repository with one commit', async () => {
  const project = shellProject(
    {},
    { 'a, b:c é/run.sh': '#!/bin/sh\n', 'a, b:c é/.git/HEAD': 'ref: refs/heads/answer\n' },
  );
  const fixture = join(project, 'a, b:c é');
  mkdirSync(join(fixture, 'empty'), 0o700);
  symlinkSync('../nowhere', join(fixture, 'link'));
  writeFileSync(join(fixture, 'private'), 'x', { mode: 0o400 });
  writeFileSync(Buffer.concat([Buffer.from(`${fixture}/`), Buffer.of(0xff)]), 'odd');
  const script = 'git rev-list --all --count; git status --porcelain';
  const { json, exitCode, stderr } = await runScript(project, script, ['--fixture', fixture, '--runs-dir', 'r, s:t']);
  const read = async (root) => identities(await scanTree(root, { exclude: (path) => path === '.git' }));
  expect(await read(join(json.dir, 'workspace'))).toEqual(await read(fixture));
  expect(readIn(json.dir, 'out/stdout.log')).toBe('1\n');
  expect([exitCode, json.verdict]).toEqual([0, 'unverified']);
  expect(stderr).toMatch(/the subject changed nothing.*UNVERIFIED/s);
  expect(existsSync(join(project, '.dogfood'))).toBe(false);
});

test('jsonl prints the lines of events.jsonl, and an obvious test command is found and shown', async () => {
  const project = shellProject();
  const args = [
    'run',
    '--output',
    'jsonl',
    '--fixture',
    join(TASKQUEUE, 'workspace'),
    '--run-id',
    'r',
    '--',
    'echo noise',
  ];
  const { stdout, stderr, exitCode } = await dogfood(project, args);
  expect(`${stdout}\n`).toBe(readIn(project, '.dogfood/runs/r/events.jsonl'));
  const events = stdout.split('\n').map((line) => JSON.parse(line));
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1)).toMatchObject({ type: 'run.finished', verdict: 'failed' });
  expect(stderr).toMatch(/tests: python3 -m unittest.*noise/s);
  expect(exitCode).toBe(1);
});

test('a long prompt goes through a file, and a large result reaches a slow reader whole', async () => {
  const prompt = 'x'.repeat(150_000);
  const project = shellProject({ subject: { command: ['wc', '-c', '{prompt_file}'] } }, { 'long.txt': prompt });
  const args = ['run', '--output', 'json', '--fixture', 'task', '--prompt-file', 'long.txt', '--remove'];
  const child = dogfood(project, args, { buffer: { stdout: false } });
  let text = '';
  for await (const chunk of child.readable()) text += await setTimeout(200, chunk);
  expect(JSON.parse(text).prompt).toBe(prompt);
  expect((await child).stderr).toContain('150000 /config/prompt.txt');
  expect(readdirSync(join(project, '.dogfood/runs'))).toEqual([]);
});

test("the subject's text cannot steer the terminal", async () => {
  const script = `printf '\\033]0;title\\007\\033[31mred\\n'; touch "$(printf 'a\\033[2Jb')"`;
  const { stdout } = await dogfood(shellProject(), ['run', '--fixture', 'task', '--', script]);
  expect(stdout).toContain('\\x1b]0;title\\x07red');
  expect(stdout).toContain('a\\x1b[2Jb (new)');
  expect(stdout).not.toContain('\x1b');
});

test('--workspace works in place, hides the runs, and leaves ownership and .git alone', async () => {
  const project = shellProject({}, { '.git/HEAD': 'ref: refs/heads/mine\n', 'keep.txt': 'old\n', 'gone.txt': '' });
  const owner = statSync(project).uid;
  const script = 'ls -A .dogfood 2>/dev/null; echo new > keep.txt; rm gone.txt; mkdir d; echo x > d/made';
  const { json } = await runScript(project, script, [
    '--workspace',
    '.',
    '--verify',
    'grep new keep.txt',
    '--run-id',
    'r',
  ]);
  expect(json).toMatchObject({
    verdict: 'passed',
    changes: { added: ['d/made'], modified: ['keep.txt'], deleted: ['gone.txt'] },
  });
  expect(readIn(json.dir, 'out/stdout.log')).toBe('');
  expect([readIn(project, 'keep.txt'), readIn(json.dir, 'workspace/keep.txt')]).toEqual(['new\n', 'new\n']);
  expect(['.', 'keep.txt', 'd', 'd/made'].map((path) => statSync(join(project, path)).uid)).toEqual(
    Array(4).fill(owner),
  );
  expect(readdirSync(join(project, '.git'))).toEqual(['HEAD']);
  expect((await dogfoodJson(project, ['verify', 'r', '--round', '0'])).json.verdict).toBe('failed');
  await dogfood(project, ['rm', 'r']);
  expect(readIn(project, 'd/made')).toBe('x\n');
});

test('a fixture may lower a limit, and not raise one', async () => {
  const fixture = '[limits]\npids = 9000\nmemory = "256m"';
  const { json } = await runScript(shellProject({}, { 'f/fixture.toml': fixture }), 'true', ['--fixture', 'f']);
  expect(json.isolation).toMatchObject({ pids: 512, memory: 256 * 2 ** 20 });
  expect(json.warnings).toContainEqual(expect.objectContaining({ code: 'limit_not_raised' }));
});

test('a runs folder that cannot be made is refused, also where mkdir answers ENOENT', async () => {
  const { json, exitCode } = await runScript(shellProject(), 'true', ['--runs-dir', '/proc/nowhere/runs']);
  expect({ json, exitCode }).toMatchObject({ json: { error: { code: 'bad_folder' } }, exitCode: 2 });
});
