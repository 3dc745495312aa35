// Suites under load: a crowd of runs at once with nothing mixed up, flat memory over many runs, and `ls` over them all.
// Then `ls` and `show last` over large records. `--only records` measures those alone, and `--cli FILE` by another build.
// Run it with `docker/with-engine.sh npx tsx bench/load.ts`, after a build. It exits 1 if a figure misses its target.
// For a smaller trial, add `--crowd 8 --jobs 4 --runs 40`.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { execa } from 'execa';
import { dir } from 'tmp-promise';
import { type Scope, withScope } from '../src/core/async/scope.js';
import { stopwatch } from '../src/core/async/timing.js';
import { packageFile, writeJson } from '../src/core/disk/files.js';
import { currentOwner } from '../src/core/host/owner.js';
import { formatDuration, formatSize, KIB, MIB } from '../src/core/text/units.js';
import { connectEngine } from '../src/engine/connect.js';
import { audit, run, suite } from '../src/index.js';
import type { TrialResult } from '../src/record/suite/trial.js';
import { LABEL } from '../src/sandbox/labels.js';
import { median } from '../src/stats/basics.js';
import { removeTree } from '../src/tree/remove.js';
import { timeAndPeak } from './race.js';

const LINES = 2000;
const MOST_LS_MS = 1000;
const RECORDS = { runs: 400, tests: 20_000, mostMib: 200 };
/** Room for compiled code, and for the short record of each trial. Keeping whole runs would take far more. */
const MOST_GROWTH = { fixed: 2 * MIB, perRun: 2 * KIB };

/** Each run prints and writes its own number, and the tests pass if that is even. */
const PROJECT = {
  'dogfood.toml': `[image]
use = "dogfood-base:local"
[subject]
command = ["sh", "-c", "yes out-$0 | head -n ${LINES}; echo err-$0 >&2; echo $0 > number", "{number}"]
`,
  'task/fixture.toml': `[verify]\ncommand = 'test -f number && test $(($(cat number) % 2)) = 0'\n`,
};

function print(figure: string, value: string, met = true): void {
  console.log(`${figure.padEnd(44)}${value}${met ? '' : '   MISSED'}`);
  if (!met) process.exitCode = 1;
}

async function newProject(scope: Scope): Promise<{ source: string; fixtures: string[] }> {
  const { path } = await dir({ prefix: 'dogfood-load' });
  scope.defer(() => removeTree(path));
  mkdirSync(join(path, 'task'));
  for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(path, name), text);
  return { source: path, fixtures: [join(path, 'task')] };
}

async function isItsOwn({ dir, vars: { number }, verdict }: TrialResult, source: string): Promise<boolean> {
  const text = (name: string): string => readFileSync(join(dir, name), 'utf8');
  return (
    verdict === (Number(number) % 2 === 0 ? 'passed' : 'failed') &&
    text('out/stdout.log') === `out-${number}\n`.repeat(LINES) &&
    text('out/stderr.log') === `err-${number}\n` &&
    text('workspace/number') === `${number}\n` &&
    (await audit({ source, run: dir })).ok
  );
}

async function leftBehind(scope: Scope, source: string): Promise<void> {
  const resources = await connectEngine(scope).list(`${LABEL.owner}=${currentOwner()}`);
  const left = resources.length + readdirSync(join(source, '.dogfood/scratch')).length;
  print('  containers, volumes and folders left', String(left), left === 0);
}

async function crowd(scope: Scope, runs: number, jobs: number): Promise<void> {
  const project = await newProject(scope);
  const matrix = { number: Array.from({ length: runs }, (_, index) => String(index)) };
  const elapsed = stopwatch();
  const result = await suite({ ...project, matrix, jobs, retries: 0 });
  print(`${runs} runs, ${jobs} at a time`, formatDuration(elapsed()));
  let sound = 0;
  for (const trial of result.runs) sound += Number(await isItsOwn(trial, project.source));
  print('  with their own output, files and verdict', `${sound} of ${runs}`, sound === runs);
  await leftBehind(scope, project.source);
}

function liveBytes(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

async function listing(source: string, runs: number): Promise<void> {
  const times: number[] = [];
  let listed = 0;
  for (let attempt = 0; attempt < 5; attempt++) {
    const elapsed = stopwatch();
    const { stdout } = await execa(process.execPath, [packageFile('dist/dogfood.cjs'), 'ls'], { cwd: source });
    times.push(elapsed());
    listed = stdout.split('\n').length - 1;
  }
  print(
    `ls over ${listed} runs (median of 5)`,
    formatDuration(median(times)),
    listed === runs && median(times) < MOST_LS_MS,
  );
}

async function endurance(scope: Scope, runs: number): Promise<void> {
  const project = await newProject(scope);
  // The first fifth warms up the code, and the last runs would show a pool that is emptying.
  const [early, late] = [Math.ceil(runs * 0.2), Math.floor(runs * 0.9)];
  const samples: { live: number; rss: number }[] = [];
  let finished = 0;
  const elapsed = stopwatch();
  const result = await suite({
    ...project,
    vars: { number: '0' },
    repeat: runs,
    jobs: 4,
    retries: 0,
    onEvent: ({ type }) => {
      if (type !== 'trial.finished' || ![early, late].includes(++finished)) return;
      samples.push({ live: liveBytes(), rss: process.memoryUsage.rss() });
    },
  });
  const { passed } = result.summary;
  print(`${runs} runs, 4 at a time`, `${formatDuration(elapsed())}, ${passed} passed`, passed === runs);
  const [first = 0, last = Infinity] = samples.map(({ live }) => live);
  const flat = last - first <= MOST_GROWTH.fixed + MOST_GROWTH.perRun * (late - early);
  print(`  live memory after runs ${early} and ${late}`, `${formatSize(first)}, ${formatSize(last)}`, flat);
  print('  resident memory', samples.map(({ rss }) => formatSize(rss)).join(', '));
  await leftBehind(scope, project.source);
  await listing(project.source, runs);
}

function measure(label: string, cwd: string, args: string[]): void {
  const { ms, mib } = timeAndPeak({ argv: [process.execPath, ...args], cwd });
  print(`  ${label}`, `${formatDuration(ms)}, ${mib.toFixed(0)} MiB`, mib <= RECORDS.mostMib);
}

/** Copies of one real run, whose records are made to name many tests. */
async function largeRecords(scope: Scope, cli: string): Promise<void> {
  const { source } = await newProject(scope);
  const { dir: real, ...record } = await run({ source, fixture: join(source, 'task'), vars: { number: '0' } });
  const fixed = Array.from({ length: RECORDS.tests }, (_, at) => `tests/test_${at % 200}.py::Cases::test_case_${at}`);
  for (let number = 1; number < RECORDS.runs; number++) {
    cpSync(real, `${real}-${number}`, { recursive: true });
    const verification = { ...record.verification, fixed };
    writeJson(`${real}-${number}/run.json`, { ...record, id: `${record.id}-${number}`, verification });
  }
  // A record is cached only once the file system's clock has moved on.
  await setTimeout(2100);
  print(`${RECORDS.runs} runs of ${RECORDS.tests} tests`, 'time, peak memory');
  measure('ls, the first time', source, [cli, 'ls']);
  measure('ls', source, [cli, 'ls']);
  measure('show last', source, [cli, 'show', 'last']);
}

const option = (byDefault: string) => ({ type: 'string', default: byDefault }) as const;
const sizes = { crowd: option('64'), jobs: option('32'), runs: option('1000') };
const { values } = parseArgs({ options: { ...sizes, only: option(''), cli: option(packageFile('dist/dogfood.cjs')) } });
if (values.only !== 'records') {
  await withScope((scope) => crowd(scope, Number(values.crowd), Number(values.jobs)));
  await withScope((scope) => endurance(scope, Number(values.runs)));
}
await withScope((scope) => largeRecords(scope, values.cli));
