import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { REPO } from '../../support/cli.js';

// The quickest of the four to install and run. docker/presets/check.sh alone checks them all.
test('the real Claude Code fixes taskqueue, and continues its session', { timeout: 600_000 }, async () => {
  const { stdout } = await execa(join(REPO, 'docker/presets/check.sh'), ['claude-code'], { stdin: 'ignore' });
  expect(stdout.split('\n')).toEqual(['ok      claude-code fixes taskqueue', 'ok      claude-code continues']);
});
