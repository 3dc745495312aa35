import { appendFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Snapshots } from '../../../src/evidence/snapshots/snapshots.js';
import { EventLog } from '../../../src/evidence/store/event-log.js';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { OutputLog } from '../../../src/evidence/store/output-log.js';
import { Masker } from '../../../src/secrets/masker.js';
import { readText } from '../../../src/tree/content.js';
import { treeOfTexts } from '../../../src/tree/tree.js';
import { tempFolder } from '../../support/temp.js';

test('a journal carries on after a torn line', () => {
  const folder = new RunFolder(tempFolder());
  new EventLog(folder, new Masker()).append({ type: 'round.started', round: 1, of: 2 });
  appendFileSync(folder.path('events.jsonl'), '{"seq":2,"ti');
  new EventLog(folder, new Masker()).append({ type: 'round.started', round: 2, of: 2 });
  expect([...folder.events()].map(({ seq, round }) => [seq, round])).toEqual([
    [1, 1],
    [2, 2],
  ]);
});

test('a viewer that is stuck holds up no write, and then sees everything in order', async () => {
  const file = join(tempFolder(), 'log');
  let release = () => {};
  const stuck = new Promise((resolve) => {
    release = resolve;
  });
  const seen = [];
  const log = new OutputLog(file, new Masker().stream(), (chunk) => seen.push(chunk) && stuck);
  const lines = Array.from({ length: 30_000 }, (_, index) => `line ${index}\n`);
  for (const line of lines) log.write(Buffer.from(line));
  expect(statSync(file).size).toBe(lines.join('').length);
  release();
  await log.close();
  expect(Buffer.concat(seen).toString()).toBe(lines.join(''));
});

test('checkpoints share unchanged files, and outlive a torn write', async () => {
  const folder = new RunFolder(tempFolder());
  const big = 'x'.repeat(100_000);
  const treeAt = (round) => treeOfTexts({ big, [`only-${round}`]: `round ${round}` });
  const save = (round) =>
    new Snapshots(folder).save(
      `round-${round}`,
      treeAt(round),
      round ? { name: `round-${round - 1}`, tree: treeAt(round - 1) } : undefined,
    );
  for (let round = 0; round <= 20; round++) await save(round);
  const pack = folder.path('snapshots/contents');
  truncateSync(pack, statSync(pack).size - 3);
  await save(20);
  expect(statSync(pack).size).toBeLessThan(103_000);
  for (const round of [7, 20]) {
    const tree = new Snapshots(folder).load(`round-${round}`);
    expect([...tree.keys()].map((path) => readText(tree, path))).toEqual([big, `round ${round}`]);
  }
});
