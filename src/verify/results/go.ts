import { nameIn, objectsIn } from './events.js';
import type { Results, Status } from './results.js';

const STATUS = new Map<unknown, Status>([
  ['run', 'unreported'],
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);
/** The package of files that the command lists one by one, so without the sentinel test. */
const LISTED_FILES = 'command-line-arguments';

/** Reads `go test -json`. A package stands for a file. */
export function readGo(lines: string, results: Results, sentinelTest: string | undefined): void {
  const endings = new Map<string, Status>();
  const tested = new Set<string>();
  const finished = new Set<string>();
  // Before Go 1.24, a package that does not build is reported in plain text.
  for (const [, file = ''] of lines.matchAll(/^FAIL\s(\S+) \[\w+ failed\]$/gm)) endings.set(file, 'failed');
  for (const event of objectsIn(lines)) {
    const [file, test] = [event.Package, event.Test].map(nameIn);
    if (file === undefined) continue;
    const status = STATUS.get(event.Action);
    endings.set(file, (test === undefined ? status : undefined) ?? endings.get(file) ?? 'unreported');
    // A panic or an early exit takes the remaining tests with it, and the closing line too.
    const closes =
      sentinelTest && file !== LISTED_FILES ? test === sentinelTest : /^(PASS|FAIL)\n$/.test(String(event.Output));
    if (closes) finished.add(file);
    else if (test !== undefined && status && !test.startsWith('Benchmark')) {
      results.add(`${file}.${test}`, { status, file });
      tested.add(file);
    }
  }
  for (const [file, ending] of endings) {
    results.runners.add('go test');
    if (ending === 'skipped' || (tested.has(file) && finished.has(file))) continue;
    results.mark(file, ending === 'passed' && !tested.has(file) ? 'empty' : 'broken');
  }
}
