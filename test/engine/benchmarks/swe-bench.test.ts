import { execa } from 'execa';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, readIn, runScript } from '../../support/cli.js';
import { sweBenchProject } from '../../support/swe-bench.js';

const GRANT = '--allow-environments';

test('a row is imported, checked, run, and exported as a patch that applies', async () => {
  const { project, fixture, checkout } = await sweBenchProject();
  const checked = await dogfoodJson(project, ['check', 'swe', GRANT, '--repeat', '1']);
  expect(checked.json.fixtures).toMatchObject([
    { sound: true, shipped: { passed: 1, failed: 1 }, solved: { passed: 2 } },
  ]);

  const work = 'sed -i "s/a - b/a + b + 1/" sum.py; python3 -c "import sum"';
  const { json } = await runScript(project, work, ['--fixture', fixture, GRANT]);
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
