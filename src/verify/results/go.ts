import { nameIn, objectsIn } from './events.js';
import type { Results, Status } from './results.js';

/** What `go test -json` wrote to stdout and to stderr. */
export interface GoOutput {
  events: string;
  errors: string;
}

interface TestEvent {
  test: string;
  status: Status;
}

interface Package {
  ending: Status;
  steps: TestEvent[];
  output: string;
  outputByTest: Map<string, string>;
}

const STATUS = new Map<unknown, Status>([
  ['run', 'unreported'],
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);
/** The package of files that the command lists one by one, so without the sentinel test. */
const LISTED_FILES = 'command-line-arguments';
const PROGRESS_LINE = /(?:=== (?:RUN|PAUSE|CONT|NAME) |--- (?:PASS|FAIL|SKIP): ).*\n?/g;
const CLOSING_LINE = /^(?:PASS|FAIL)$|PASS\n(?:coverage: .{0,200}\n)?ok /m;
const LONGEST_OUTPUT = 20_000;

function packagesIn(events: string): { packages: Map<string, Package>; buildErrors: string } {
  const packages = new Map<string, Package>();
  const packageNamed = (name: string): Package => {
    const found = packages.get(name) ?? { ending: 'unreported', steps: [], output: '', outputByTest: new Map() };
    packages.set(name, found);
    return found;
  };
  let buildErrors = '';
  // Before Go 1.24, a package that does not build is reported in plain text.
  for (const [, name = ''] of events.matchAll(/^FAIL\s(\S+) \[\w+ failed\]$/gm)) packageNamed(name).ending = 'failed';
  for (const event of objectsIn(events)) {
    const [name, test] = [event.Package, event.Test].map(nameIn);
    const output = typeof event.Output === 'string' ? event.Output : '';
    if (event.Action === 'build-output') buildErrors += output;
    if (name === undefined) continue;
    const [found, status] = [packageNamed(name), STATUS.get(event.Action)];
    found.output += output;
    if (test === undefined) found.ending = status ?? found.ending;
    else if (status) found.steps.push({ test, status });
    else found.outputByTest.set(test, (found.outputByTest.get(test) ?? '') + output);
  }
  return { packages, buildErrors };
}

/** Before Go 1.20, a result that follows output with no line end is taken for more output. */
function overlookedSteps({ steps, output }: Package): TestEvent[] {
  const owed = new Set(steps.filter(({ status }) => status === 'unreported').map(({ test }) => test));
  for (const [, test = ''] of output.matchAll(/\S=== RUN {3}(\S+)\n/g)) owed.add(test);
  for (const { test, status } of steps) if (status !== 'unreported') owed.delete(test);
  const found = new Map<string, TestEvent>();
  for (const [, word = '', test = ''] of output.matchAll(/--- (PASS|FAIL|SKIP): (\S+) \(/g)) {
    if (owed.has(test)) found.set(test, { test, status: STATUS.get(word.toLowerCase()) ?? 'failed' });
  }
  return [...found.values()];
}

/** Rewrites the stack of a panic as one line for each frame, without those of Go itself. */
function withPlainFrames(output: string): string {
  const [said = '', stack = ''] = output.slice(0, LONGEST_OUTPUT).split(/^goroutine \d+ .*:$/m, 2);
  const frames = [...stack.matchAll(/^(\S+)\(.{0,500}\)\n\t(.*:\d+)/gm)]
    .filter(([, name = '']) => !/^(?:panic$|(?:runtime|testing)\.)/.test(name))
    .map(([, name, place]) => `    at ${name} (${place})`);
  return [said.trim(), ...frames].join('\n');
}

function messageOf(test: string, { outputByTest }: Package): string {
  const said = (outputByTest.get(test) ?? '').replace(PROGRESS_LINE, '').replace(/^ {4}/gm, '');
  return withPlainFrames(said) || 'it failed with no message of its own; see its subtests, if it has any';
}

/** The compiler starts what it says of each package with `# PACKAGE`. The fault may be in one that this one imports. */
function buildErrorsByPackage(text: string): Map<string, string> {
  const errors = new Map<string, string>();
  for (const part of text.split(/^# /m).slice(1)) {
    const [name = ''] = part.split(/\s/, 1);
    errors.set(name.replace(/_test$/, ''), part.slice(part.indexOf('\n') + 1));
  }
  return errors;
}

function crashOf({ output }: Package): string {
  const start = output.search(/^(?:panic|fatal error): /m);
  return start < 0 ? '' : withPlainFrames(output.slice(start));
}

/** Reads `go test -json`. A package stands for a file. */
export function readGo({ events, errors }: GoOutput, results: Results, sentinelTest: string | undefined): void {
  const { packages, buildErrors } = packagesIn(events);
  const compiler = buildErrors + errors;
  const byPackage = buildErrorsByPackage(compiler);
  for (const [file, found] of packages) {
    results.runners.add('go test');
    const isSentinel = (test: string): boolean => sentinelTest !== undefined && test.startsWith(sentinelTest);
    const steps = [...found.steps, ...overlookedSteps(found)];
    const own = steps.filter(({ test }) => !isSentinel(test) && !test.startsWith('Benchmark'));
    for (const { test, status } of own) {
      const message = status === 'failed' ? messageOf(test, found) : undefined;
      results.add(`${file}.${test}`, { status, file, message, unique: true });
    }
    // A panic or an early exit takes the remaining tests with it, and the closing line too.
    const finished =
      sentinelTest && file !== LISTED_FILES
        ? steps.some(({ test }) => isSentinel(test))
        : CLOSING_LINE.test(found.output);
    if (found.ending === 'skipped' || (own.length > 0 && finished)) continue;
    if (found.ending === 'passed' && own.length === 0) results.mark(file, 'empty');
    else results.mark(file, 'broken', byPackage.get(file) ?? (crashOf(found) || compiler));
  }
}
