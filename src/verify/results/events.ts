import { parseObject } from '../runner/command.js';
import type { FileStatus, Results, Status } from './results.js';

const RUNNERS: unknown[] = ['unittest', 'pytest', 'node --test', 'vitest', 'jest'];
const STATUSES: Status[] = ['passed', 'failed', 'skipped', 'unreported'];
const FILE_STATUSES: FileStatus[] = ['broken', 'empty', 'skipped'];
const LONGEST_NAME = 1000;

export function nameIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value.slice(0, LONGEST_NAME) : undefined;
}

export function* objectsIn(lines: string): Generator<Record<string, unknown>> {
  for (const [line] of lines.matchAll(/^\{.*\}$/gm)) {
    const object = parseObject(line);
    if (object) yield object;
  }
}

/** Reads what our hooks wrote; docker/container/hooks/README.md gives the format. */
export function readEvents(lines: string, results: Results): void {
  const running = new Set<unknown>();
  for (const event of objectsIn(lines)) {
    const [test, file, oddity] = [event.test, event.file, event.oddity].map(nameIn);
    const status = STATUSES.find((one) => one === event.status);
    const fileStatus = FILE_STATUSES.find((one) => one === event.status);
    if (RUNNERS.includes(event.begin)) {
      results.runners.add(String(event.begin));
      running.add(event.pid);
    } else if (event.end) running.delete(event.pid);
    else if (test !== undefined && status) results.add(test, { status, file, by: nameIn(event.by) });
    else if (file !== undefined && fileStatus) results.mark(file, fileStatus);
    else if (oddity) results.oddities.add(oddity);
  }
  if (running.size > 0) results.cutShort = `${results.runner} ended before it had run the tests to their end`;
}
