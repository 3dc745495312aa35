import { parseObject } from '../runner/command.js';
import { SUPPORTED_RUNNERS } from '../runner/supported.js';
import type { FileStatus, Results, Status } from './results.js';

const RUNNERS: unknown[] = SUPPORTED_RUNNERS.filter(({ hooks }) => hooks.length > 0).map(({ name }) => name);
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
    const [test, file, tampering, module, origin] = [
      event.test,
      event.file,
      event.oddity,
      event.module,
      event.origin,
    ].map(nameIn);
    const status = STATUSES.find((one) => one === event.status);
    const fileStatus = FILE_STATUSES.find((one) => one === event.status);
    const message = typeof event.message === 'string' ? event.message : undefined;
    if (RUNNERS.includes(event.begin)) {
      results.beginRunner(String(event.begin));
      running.add(event.pid);
    } else if (event.end) running.delete(event.pid);
    else if (test !== undefined && status) results.add(test, { status, file, by: nameIn(event.by), message });
    else if (file !== undefined && fileStatus) results.mark(file, fileStatus, message);
    else if (module && origin) results.outsideModules.set(module, origin);
    else if (tampering) results.runnerTampering.add(tampering);
  }
  if (running.size > 0) results.cutShort = `${results.runner} ended before it had run the tests to their end`;
}
