import { appendFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { LogFollower } from '../../../src/evidence/store/log-follower.js';
import { tempFolder } from '../../support/temp.js';

test('a log is followed as it appears, grows and is written anew', () => {
  const folder = new RunFolder(tempFolder());
  const follower = new LogFollower(folder, 'log');
  const next = () => Buffer.concat([...follower.read()]).toString();
  expect(next()).toBe('');
  writeFileSync(folder.path('log'), 'one\n');
  expect(next()).toBe('one\n');
  appendFileSync(folder.path('log'), 'two\n');
  expect([next(), next()]).toEqual(['two\n', '']);
  for (const anew of ['a longer log than before\n', 'short\n']) {
    writeFileSync(folder.path('log'), anew);
    expect(next()).toBe(anew);
  }
});
