import { inspect } from 'node:util';
import { type FinalResults, Parser, type Result } from 'tap-parser';
import { nameIn } from './events.js';
import type { FileFinder, Results } from './results.js';

type Event = [type: string, data: unknown];

/** The fields of a YAML block that explain a failure, in the order in which to show them. */
const EXPLAINING = ['message', 'error', 'operator', 'expected', 'wanted', 'actual', 'found', 'diff'];

function describeBlock(diag: Record<string, unknown>): string[] {
  const fields = EXPLAINING.filter((key) => diag[key] !== undefined).map((key) => {
    const value = diag[key];
    const text = typeof value === 'string' ? value : inspect(value);
    return key === 'message' || key === 'error' ? text : `${key}: ${text}`;
  });
  const stack = typeof diag.stack === 'string' ? diag.stack.split('\n') : [];
  const frames = stack.filter((line) => /:\d+\)?$/.test(line));
  return [...fields, ...frames.map((line) => `    at ${line.trim().replace(/^at /, '')}`)];
}

/** With no YAML block, as in mocha and bats, the reason is in the loose lines and comments after the result. */
function messageAt(events: Event[], index: number, diag: Result['diag']): string {
  const lines = diag ? describeBlock(diag) : [];
  for (let at = index + 1; !diag && at < events.length; at++) {
    const [type, data] = events[at] ?? [];
    if (type === 'assert' || type === 'child' || type === 'plan') break;
    if (type !== 'extra' && type !== 'comment') continue;
    const line = String(data).trimEnd();
    if (/^# (?:tests|Subtest:) /.test(line)) break;
    lines.push(line.replace(/^# ?/, ''));
  }
  return lines.join('\n');
}

function readLevel(events: Event[], above: string[], results: Results, fileNamed: FileFinder): void {
  let children: Event[] = [];
  for (const [index, [type, data]] of events.entries()) {
    if (type === 'child') children = data as Event[];
    if (type === 'complete') {
      const { bailout, plan, count } = data as FinalResults;
      const whole = plan.start !== null && plan.end !== null && count === plan.end - plan.start + 1;
      if (bailout || !whole) results.cutShort = 'the TAP report stops short of its plan';
    }
    if (type !== 'assert') continue;
    const { ok, skip, todo, name, id, diag } = data as Result;
    const path = [...above, name || `test ${id}`];
    const status = skip || todo ? 'skipped' : ok ? 'passed' : 'failed';
    const message = status === 'failed' ? messageAt(events, index, diag) : undefined;
    readLevel(children, path, results, fileNamed);
    // Tape gives an exception an entry of its own, which is gone once nothing throws.
    const isException = status === 'failed' && ['error', 'fail'].includes(diag?.operator);
    if (fileNamed(name) || diag?.type === 'suite' || isException) {
      const explained = children.some(([kind, child]) => kind === 'assert' && !(child as Result).ok);
      if (!ok && !explained)
        results.mark(fileNamed(name) ?? nameIn(name) ?? '', 'broken', isException ? `${name}\n${message}` : message);
    } else results.add(nameIn(path.join(' > ')) ?? '', { status, message });
    children = [];
  }
}

export function readTap(text: string, results: Results, fileNamed: FileFinder): void {
  readLevel(Parser.parse(text) as Event[], [], results, fileNamed);
}
