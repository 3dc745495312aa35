import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { EMPTY_TREE } from '../../../src/tree/tree.js';
import { hostRunner } from '../../../src/verify/runner/host-runner.js';
import { Verifier } from '../../../src/verify/verifier.js';
import { tempFolder } from '../../support/temp.js';
import { edit, type Files, tree } from './trees.js';

async function onHost(command: string, files: Files, edits: Files, { timeout_ms = 50_000, scratch = 'a b' } = {}) {
  const folder = tempFolder();
  const trees = { original: tree(files), hidden: EMPTY_TREE, solution: undefined };
  const runner = hostRunner(join(folder, scratch));
  const verifier = new Verifier({ settings: { command, timeout_ms }, trees, runner, masker: new Masker() });
  const baseline = verifier.baseline().then((found) => found.baseline);
  const { verification } = await verifier.verify(edit(trees.original, edits), baseline, join(folder, 'log'));
  return { ...verification, folder, log: readFileSync(join(folder, 'log'), 'utf8') };
}

test.each(['a b', 'a, b:c é'])('the hooks work on the host, with %s as the scratch folder', async (scratch) => {
  const files = { 'a.test.js': "require('node:test')('works', () => require('./a.js'));" };
  const checked = await onHost('node --test', files, { 'a.js': '' }, { scratch });
  expect(checked).toMatchObject({ outcome: 'passed', strength: 'per-test', fixed: ['a.test.js > works'] });
});

test('the tests get a fresh HOME and none of our environment, and leave nothing', async () => {
  vi.stubEnv('MADE_UP_KEY', 'secret');
  const { log, folder } = await onHost('echo "[$MADE_UP_KEY] [$(ls -A ~)]"', {}, {});
  vi.unstubAllEnvs();
  expect(log).toBe('[] []\n');
  expect(readdirSync(join(folder, 'a b'))).toEqual([]);
});

test('a hang is ended', async () => {
  expect(await onHost('sleep 600', {}, {}, { timeout_ms: 200 })).toMatchObject({ outcome: 'failed', stop: 'timeout' });
});

test('what the tests leave running is killed', async () => {
  const marks = join(tempFolder(), 'marks');
  await onHost(
    `(while :; do echo >>'${marks}'; sleep 0.02; done) & until [ -s '${marks}' ]; do sleep 0.02; done`,
    {},
    {},
  );
  const before = readFileSync(marks, 'utf8');
  await new Promise((done) => setTimeout(done, 200));
  expect(readFileSync(marks, 'utf8')).toBe(before);
});

test.each([
  ['test -C sub ./...', 'test -C sub -json ./...'],
  ['-C sub test ./...', '-C sub test -json ./...'],
  ['test -C=sub', 'test -C=sub -json'],
  ['vet test', 'vet test'],
])('go %s becomes go %s, since -C must be the first flag', async (typed, given) => {
  const tools = tempFolder();
  writeFileSync(join(tools, 'go'), '#!/bin/sh\necho "$*"\n', { mode: 0o755 });
  vi.stubEnv('PATH', `${tools}:${process.env.PATH}`);
  const { log } = await onHost(`go ${typed}`, {}, {});
  vi.unstubAllEnvs();
  expect(log).toBe(`${given}\n`);
});
