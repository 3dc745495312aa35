import { nameIn, objectsIn } from './events.js';
import type { Results, Status } from './results.js';

const STATUS = new Map<unknown, Status>([
  ['run', 'unreported'],
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);

/** Reads `go test -json`. A package stands for a file. */
export function readGo(lines: string, results: Results): void {
  results.runners.add('go test');
  const started = new Set<string>();
  const finished = new Set<string>();
  // Before Go 1.24, a package that does not build is reported in plain text.
  for (const [, file = ''] of lines.matchAll(/^FAIL\s(\S+) \[\w+ failed\]$/gm)) results.mark(file, 'broken');
  for (const event of objectsIn(lines)) {
    const [file, test] = [event.Package, event.Test].map(nameIn);
    if (file === undefined) continue;
    started.add(file);
    const status = STATUS.get(event.Action);
    if (test !== undefined) {
      if (status && !test.startsWith('Benchmark')) results.add(`${file}.${test}`, { status, file });
    } else if (event.Action === 'skip' || /^(PASS|FAIL)\n$/.test(String(event.Output))) {
      // A panic or an early exit takes the remaining tests with it, and this closing line too.
      finished.add(file);
    }
  }
  for (const file of started) if (!finished.has(file)) results.mark(file, 'broken');
}
