// What runs of a large fixture take on the disk, and that a copy of one still verifies.
// Run it with `docker/with-engine.sh npx tsx bench/disk.ts`, after a build. It exits 1 if a figure misses its target.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withScope } from '../src/core/async/scope.js';
import { removeTree } from '../src/tree/remove.js';
import { Ground } from './ground.js';
import { time } from './race.js';

const FILES = 600;
const FILE_BYTES = 100_000;
const FURTHER = 3;

function print(figure: string, bytes: number, most = Infinity): void {
  const ratio = bytes / (FILES * FILE_BYTES);
  const value = `${(bytes / 1e6).toFixed(1)} MB, ${ratio.toFixed(3)}x the fixture`;
  console.log(`${figure.padEnd(48)}${value}${ratio <= most ? '' : '   MISSED'}`);
  if (ratio > most) process.exitCode = 1;
}

await withScope(async (scope) => {
  const ground = new Ground(scope);
  const fixture = ground.fixture(0);
  mkdirSync(join(fixture, 'workspace/data'));
  for (let index = 0; index < FILES; index++) {
    writeFileSync(join(fixture, `workspace/data/${index}.bin`), randomBytes(FILE_BYTES));
  }
  const store = join(ground.source, '.dogfood');
  const dogfood = (...args: string[]) => JSON.parse(time(ground.dogfood(...args, '--output', 'json')).stdout);

  let used = 0;
  /** What all of .dogfood/ has grown by, with the cache. `du` counts a file with several links once. */
  function growth(): number {
    const before = used;
    used = Number.parseInt(execFileSync('du', ['-sk', store], { encoding: 'utf8' }), 10) * 1024;
    return used - before;
  }

  const whole = dogfood('run', '--fixture', fixture);
  print('the first run, with the cache', growth());
  for (let turn = 0; turn < FURTHER; turn++) dogfood('run', '--fixture', fixture);
  print(`each further run (mean of ${FURTHER})`, growth() / FURTHER, 2.1);
  const { runs } = dogfood('suite', fixture, '--repeat', String(FURTHER), '--keep', 'failed');
  print(`a passed trial under --keep failed (mean of ${FURTHER})`, growth() / FURTHER, 1 / 20);

  const copies = { 'a run': whole.dir, 'such a trial': runs[0].dir };
  for (const [name, dir] of Object.entries(copies)) execFileSync('cp', ['-a', dir, join(ground.source, '..', name)]);
  await removeTree(store);
  await removeTree(fixture);
  for (const name of Object.keys(copies)) {
    console.log(`${`verify, on a copy of ${name}`.padEnd(48)}${dogfood('verify', join('..', name)).verdict}`);
  }
});
