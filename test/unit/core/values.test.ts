import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withScope } from '../../../src/core/async/scope.js';
import { isPlainPath, isWithin, nameFromBytes, nameToBytes } from '../../../src/core/disk/names.js';
import { currentOwner, ownerState } from '../../../src/core/host/owner.js';
import { printable } from '../../../src/core/text/format.js';
import { formatDuration, parseDuration, parseSize } from '../../../src/core/text/units.js';

const SEEDED = { seed: 7, numRuns: 500 };

test('any bytes survive as a name, through JSON too', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 12 }), (bytes) => {
      const name = JSON.parse(JSON.stringify(nameFromBytes(Buffer.from(bytes))));
      expect(nameToBytes(name)).toEqual(Buffer.from(bytes));
    }),
    SEEDED,
  );
});

test('a plain path never leaves its folder, even when spelt in escaped bytes', () => {
  const parts = fc.constantFrom('a', '.', '..', '/', '\udc2e', '\udc2f', '\udcff', '\\', '\n');
  fc.assert(
    fc.property(fc.string({ unit: parts, maxLength: 6 }), (path) => {
      fc.pre(isPlainPath(path));
      const onDisk = nameToBytes(path).toString('latin1');
      expect(resolve(join('/root', onDisk))).toBe(`/root/${onDisk}`);
    }),
    SEEDED,
  );
  expect([isWithin('/a/b', '/a/b/c'), isWithin('/a/b', '/a/bc'), isWithin('/', '/a')]).toEqual([true, false, true]);
});

test('printable text holds nothing that steers a terminal', () => {
  expect(printable('a\x1b[2J\n\x9b\u202e\udcffé')).toBe('a\\x1b[2J\\x0a\\x9b\\u202e\\xffé');
});

test('sizes and times are read as people write them', () => {
  expect(['512m', '512MB', '512 MiB', '0.5g'].map(parseSize)).toEqual(Array(4).fill(512 * 2 ** 20));
  expect(['90s', '90', '1.5m', '1m30s', '1 min 30 sec'].map(parseDuration)).toEqual(Array(5).fill(90_000));
  expect(['5s junk', '-1s', '', '1x'].map(parseDuration)).toEqual(Array(4).fill(undefined));
  expect(parseSize('lots')).toBeUndefined();
  expect([5_400_000, 1500, 20].map(formatDuration)).toEqual(['1h30m', '1.5s', '20ms']);
});

test('a scope releases in reverse order, and its failure never hides the first error', async () => {
  const order = [];
  const work = withScope(async (scope) => {
    scope.defer(() => order.push('first'));
    scope.defer(() => Promise.reject(new Error('clean-up')));
    scope.defer(() => order.push('last'));
    throw new Error('work');
  });
  await expect(work).rejects.toThrow('work');
  expect(order).toEqual(['last', 'first']);
});

test('an owner is dead once its pid belongs to another process, and unknown on another machine', () => {
  const [machine, boot, pid, started] = currentOwner().split('.');
  expect(ownerState(currentOwner())).toBe('alive');
  expect(ownerState([machine, boot, pid, `${started}1`].join('.'))).toBe('dead');
  expect(ownerState(['other', boot, pid, started].join('.'))).toBe('elsewhere');
});
