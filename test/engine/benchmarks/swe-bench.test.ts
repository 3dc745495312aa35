import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { sweBenchRow } from '../../support/benchmarks.js';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, runScript, shellProject } from '../../support/cli.js';
import { commit } from '../../support/git.js';
import { tempFolder } from '../../support/temp.js';

const GRANT = '--allow-environments';

test('a row is imported, checked, run, and exported as a patch that applies', async () => {
  const image = `dogfood-test-row:${randomUUID()}`;
  const context = tempFolder({ Dockerfile: `FROM ${BASE_IMAGE}\nCOPY testbed /testbed\n` });
  const checkout = commit(join(context, 'testbed'), { 'sum.py': 'def add(a, b): return a - b\n' });
  await execa('docker', ['build', '--quiet', '--tag', image, context]);
  onTestFinished(() => execa('docker', ['rmi', image], { reject: false }));
  const project = shellProject({}, { 'rows.jsonl': JSON.stringify(sweBenchRow({ image })) });
  expect((await dogfood(project, ['import', 'swe-bench', 'rows.jsonl', '--out', 'swe'])).exitCode).toBe(0);

  const checked = await dogfoodJson(project, ['check', 'swe', GRANT, '--repeat', '1']);
  expect(checked.json.fixtures).toMatchObject([
    { sound: true, shipped: { passed: 1, failed: 1 }, solved: { passed: 2 } },
  ]);

  const work = 'sed -i "s/a - b/a + b + 1/" sum.py; python3 -c "import sum"';
  const { json } = await runScript(project, work, ['--fixture', 'swe/shop__sum-1', GRANT]);
  expect(json.verdict).toBe('failed');
  expect(json.verification).toMatchObject({
    newly_broken: ['test_zero (test_sum.T.test_zero)'],
    failures: [{ message: 'AssertionError: 4 != 3' }, { message: 'AssertionError: 2 != 1' }],
  });

  const prediction = JSON.parse((await dogfood(project, ['export', 'last', '--format', 'swe-bench'])).stdout);
  expect(Object.keys(prediction)).toEqual(['instance_id', 'model_name_or_path', 'model_patch']);
  expect(prediction.instance_id).toBe('shop__sum-1');
  expect(prediction.model_patch).not.toContain('__pycache__');
  await execa('git', ['apply'], { cwd: checkout, input: prediction.model_patch });
  expect(readIn(checkout, 'sum.py')).toContain('a + b + 1');
});
