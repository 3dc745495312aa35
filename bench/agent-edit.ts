// What it costs to bring a subject into an environment after a one-line edit, against a copy of its whole image.
// Run it with `docker/with-engine.sh npx tsx bench/agent-edit.ts [BASE_IMAGE]`, after a build, on a quiet Linux machine
// with a local engine: it counts the CPU time of all processes. It exits 1 if a figure misses its target.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withScope } from '../src/core/async/scope.js';
import { median } from '../src/stats/basics.js';
import { report } from './figures.js';
import { DOCKER, Ground } from './ground.js';
import { time } from './race.js';

const [base = 'dogfood-runners:local'] = process.argv.slice(2);
const [WHOLE_COPIES, EDITS] = [3, 15];
const TICKS_PER_SECOND = 100;

/** Of every process so far, with the children that it has waited for. */
function cpuSeconds(): number {
  let ticks = 0;
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/.*\) /s, '').split(' ');
      for (const field of fields.slice(11, 15)) ticks += Number(field);
    } catch {
      // It has ended, and its parent has its time.
    }
  }
  return ticks / TICKS_PER_SECOND;
}

function megabytesIn(volume: string): number {
  const du = [
    'run',
    '--rm',
    '--network=none',
    `--volume=${volume}:/copy:ro`,
    'dogfood-base:local',
    'du',
    '-sk',
    '/copy',
  ];
  return (Number.parseInt(execFileSync(DOCKER, du, { encoding: 'utf8' }), 10) * 1024) / 1e6;
}

await withScope(async (scope) => {
  const ground = new Ground(scope, { base, sourceFiles: 200 });
  const fixture = ground.fixtureWithEnvironment();
  const dogfood = (...args: string[]) => JSON.parse(time(ground.dogfood(...args, '--output', 'json')).stdout);
  scope.defer(() => dogfood('clean', '--cache', '--images', '--keep-last', '0'));
  const measured = new Set<string>();

  async function cpuOf(...args: string[]): Promise<number> {
    const before = cpuSeconds();
    dogfood(...args);
    // Scratch folders and containers are removed after the command has ended.
    await sleep(2000);
    return cpuSeconds() - before;
  }

  /** What the first run of a build takes beyond the second. */
  async function costOfBuild(): Promise<{ cpu: number; megabytes: number }> {
    await cpuOf('build');
    const run = ['run', '--fixture', fixture, '--allow-environments'];
    const cpu = (await cpuOf(...run)) - (await cpuOf(...run));
    const volumes: string[] = dogfood('clean', '--cache', '--dry-run').volumes;
    const added = volumes.filter((name) => name.includes('cache') && !measured.has(name));
    for (const name of added) measured.add(name);
    return { cpu, megabytes: added.reduce((sum, name) => sum + megabytesIn(name), 0) };
  }

  const copies = [];
  for (let copy = 0; copy < WHOLE_COPIES; copy++) {
    dogfood('clean', '--cache');
    // This builds the environment and takes its baseline, so that neither counts as copying.
    dogfood('check', fixture, '--allow-environments');
    copies.push(await costOfBuild());
  }
  const edits = [];
  for (let edit = 0; edit < EDITS; edit++) {
    appendFileSync(join(ground.source, 'src/d0/f0.txt'), `\nedit ${edit}`);
    edits.push(await costOfBuild());
  }
  for (const [figure, unit] of [
    ['megabytes', 'MB'],
    ['cpu', 'CPU seconds'],
  ] as const) {
    const edit = median(edits.map((one) => one[figure]));
    const whole = median(copies.map((one) => one[figure]));
    const detail = `${edit.toFixed(2)} against ${whole.toFixed(2)}, medians of ${EDITS} and ${WHOLE_COPIES}`;
    report(`${unit} for an edit`, (100 * edit) / whole, '% of a whole copy', 5, detail);
  }
});
