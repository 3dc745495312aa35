// Stable Rust has no machine-readable test output, so this reads the text that cargo and its test harness print.
import { stripVTControlCharacters } from 'node:util';
import { nameIn } from './events.js';
import type { Results, Status } from './results.js';

/** A test program, or the doc tests of a crate. */
interface Target {
  /** Starts the id of each of its tests. */
  name: string;
  file: string;
  inSource: boolean;
}

/** The shim starts the output of each `cargo test` with this line. */
const START = /^dogfood: cargo test\n/m;
const HEADING = /^(?= {2,}(?:Running (?:unittests )?\S+ \(\S+\)|Doc-tests \S+)$)/m;
const PROGRAM = /^ +Running (unittests )?(\S+) \((?:\S*\/)?([^\s/]+)-[\da-f]+\)/;
/** Output that escapes the harness can come before a name, or between it and the result. */
const PROGRESS =
  /test (\S+|\S+ - .{0,500}?\(line \d+\))(?: - (?:should panic|compile fail|compile))? \.\.\. (ignored)?/g;
const LONGEST_LINE = 2000;
const SUMMARY = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored/gm;
const LINE_NUMBER = / ?\(line (\d+)\)$/;

function targetOf(section: string): Target {
  const [heading = ''] = section.slice(0, LONGEST_LINE).split('\n', 1);
  const [, unit, file, crate] = PROGRAM.exec(heading) ?? [];
  if (file) return { name: unit ? `${crate} ${file}` : file, file, inSource: unit !== undefined };
  return { name: heading.trim(), file: heading.trim(), inSource: true };
}

/** The panic first, then its place, then what the test printed before it. */
function panicFirst(output: string): string {
  const panic = /^thread '.{0,500}' (?:\(\d+\) )?panicked at (.*)/ms.exec(output);
  if (!panic) return output;
  const [said = ''] = (panic[1] ?? '').split(/^note: run with /m, 1);
  // Before Rust 1.73 the message was quoted, and came before the place.
  const old = said.startsWith("'") ? /^'(.*)', (\S+)$/s.exec(said.trim()) : null;
  const [place = '', ...text] = old ? [old[2], old[1]] : said.trim().split('\n');
  return [...text, `    at ${place.replace(/:$/, '')}`, output.slice(0, panic.index)].join('\n');
}

/** The failed tests, as the list at the end names them, each with what it printed. */
function failuresIn(details: string[]): Map<string, string> {
  const outputs = new Map<string, string>();
  for (const part of details
    .slice(0, -1)
    .join('\n')
    .split(/^---- /m)) {
    const end = part.indexOf(' stdout ----\n');
    if (end > 0) outputs.set(part.slice(0, end), part.slice(part.indexOf('\n', end) + 1));
  }
  const [list = ''] = (details.at(-1) ?? '').split('\n\n', 1);
  const names = new Set(list.split('\n').filter((line) => line.startsWith('    ')));
  return new Map([...names].map((line) => [line.trim(), panicFirst(outputs.get(line.trim())?.slice(0, 20_000) ?? '')]));
}

/** Reads from `running N tests` to the summary, and says whether the two agree with what lies between. */
function readRun(run: string, { name: target, file, inSource }: Target, results: Results): boolean {
  const [progress = '', ...details] = run.split('\nfailures:\n');
  const statuses = new Map<string, Status>();
  for (const line of progress.split('\n')) {
    for (const [, name = '', ignored] of line.slice(-LONGEST_LINE).matchAll(PROGRESS)) {
      statuses.set(name, ignored ? 'skipped' : 'passed');
    }
  }
  const failures = failuresIn(details);
  for (const name of failures.keys()) statuses.set(name, 'failed');
  const [, passed = Number.NaN, failed, ignored = 0] = [...run.matchAll(SUMMARY)].at(-1)?.map(Number) ?? [];
  const whole = failed === failures.size && statuses.size >= passed + failed + ignored;
  // A doc test is named after its line, which moves with every edit above it. Their order stays.
  const lineOf = (name: string): number => Number(LINE_NUMBER.exec(name)?.[1] ?? 0);
  for (const [name, status] of [...statuses].sort(([a], [b]) => lineOf(a) - lineOf(b))) {
    const id = nameIn(`${target} > ${name.replace(LINE_NUMBER, '')}`) ?? '';
    const unsure = status === 'passed' && !whole;
    results.add(id, { status: unsure ? 'unreported' : status, file, inSource, message: failures.get(name) });
  }
  return whole;
}

function readTarget(section: string, results: Results): void {
  const target = targetOf(section);
  // A program with a harness of its own has no such line, and only its exit code counts.
  for (const run of section.split(/^running \d+ tests?\n/m).slice(1)) {
    if (!readRun(run, target, results)) results.mark(target.file, 'broken', run.slice(-1000));
  }
}

function readBuild(output: string, results: Results): void {
  const errors = output.slice(Math.max(0, output.search(/^error\b/m)));
  for (const [, crate = ''] of output.matchAll(/^error: could not compile `([\w-]+)`/gm)) {
    results.mark(nameIn(crate) ?? '', 'broken', errors);
  }
}

export function readCargo(output: string, results: Results): void {
  for (const command of stripVTControlCharacters(output).split(START).slice(1)) {
    results.beginRunner('cargo test');
    const [build = '', ...targets] = `\n${command}`.split(HEADING);
    readBuild(build, results);
    for (const section of targets) readTarget(section, results);
  }
}
