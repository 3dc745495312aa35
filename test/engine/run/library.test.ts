import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run, suite } from '../../../dist/index.js';
import { dogfoodJson, readIn, shellProject } from '../../support/cli.js';

const project = () => shellProject({ subject: { command: ['echo', '{model}'], vars: { model: 'small' } } });

test('run takes a model, as the flag does', async () => {
  const source = project();
  const { dir } = await run({ source, fixture: join(source, 'task'), model: 'large' });
  expect(readIn(dir, 'out/stdout.log')).toBe('large\n');
});

test('a suite stores the same settings and makes the same trials, from the library as from the command', async () => {
  const source = project();
  const options = { model: 'large', timeout: '90s', rounds: 1, verify: 'true', protect: ['README'] };
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  const [called, { json: typed }] = await Promise.all([
    suite({ source, fixtures: [join(source, 'task')], ...options }),
    dogfoodJson(source, ['suite', 'task', ...flags]),
  ]);
  const { model, ...stored } = options;
  expect(called.settings).toEqual({ ...stored, vars: { model } });
  expect([typed.settings, typed.plans_digest]).toEqual([called.settings, called.plans_digest]);
  expect(readIn(called.runs[0].dir, 'out/stdout.log')).toBe('large\n');
});
