import { expect, test } from 'vitest';
import { dogfoodJson } from '../../support/cli.js';

test.each([
  [['suite', '--confirm'], '(It is a flag of other commands: compare.)'],
  [['suite', '--max-cost=5'], '(Did you mean --max-total-cost?)'],
  [['--source', '.', 'ls'], "(Put it after the command's name.)"],
  [['suite', '--repaet'], '(Did you mean --repeat?)'],
])('%j is told where the flag is', async (args, advice) => {
  const { exitCode, json } = await dogfoodJson('.', args);
  expect([exitCode, json.error.message.split('\n')[1]]).toEqual([2, advice]);
});
