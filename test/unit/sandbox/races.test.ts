import { spawnSync } from 'node:child_process';
import { expect, test, vi } from 'vitest';
import { brokenError } from '../../../src/core/errors.js';
import { DEFINE_REMOVE, readWhole } from '../../../src/sandbox/races.js';
import { badArchive } from '../../../src/tree/tar/read.js';

/** Runs `remove` with an `rm` that fails so many times. */
function removeAfter(failures) {
  const rm = `calls=0; rm() { calls=$((calls + 1)); [ $calls -gt ${failures} ] && echo "$@" || { echo busy >&2; false; }; }`;
  const script = `${rm}\n${DEFINE_REMOVE}; remove 'a b' c`;
  const { status, stdout, stderr } = spawnSync('sh', ['-ec', script], { encoding: 'utf8' });
  return { status, stdout, stderr };
}

test.each([0, 3, 19])('a removal that fails %i times succeeds without a word', (failures) => {
  expect(removeAfter(failures)).toEqual({ status: 0, stdout: '-rf -- a b c\n', stderr: '' });
});

test('a removal that always fails says why once', () => {
  expect(removeAfter(1000)).toEqual({ status: 1, stdout: '', stderr: 'busy\n' });
});

test('an archive that is cut short is read again, but not for ever', async () => {
  const cut = badArchive('it is cut short');
  expect(await readWhole(vi.fn().mockRejectedValueOnce(cut).mockResolvedValue('whole'))).toBe('whole');
  await expect(readWhole(vi.fn().mockRejectedValue(cut))).rejects.toBe(cut);
});

test('no other failure is tried again', async () => {
  const read = vi.fn().mockRejectedValue(brokenError('root_step_failed', 'timeout', 'Run again.'));
  await expect(readWhole(read)).rejects.toThrow('timeout');
  expect(read).toHaveBeenCalledOnce();
});
