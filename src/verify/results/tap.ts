import { type FinalResults, Parser, type Result } from 'tap-parser';
import { nameIn } from './events.js';
import type { FileFinder, Results } from './results.js';

type Event = [type: string, data: unknown];

function readLevel(events: Event[], above: string[], results: Results, fileNamed: FileFinder): void {
  let children: Event[] = [];
  for (const [type, data] of events) {
    if (type === 'child') children = data as Event[];
    if (type === 'complete') {
      const { bailout, plan, count } = data as FinalResults;
      const whole = plan.start !== null && plan.end !== null && count === plan.end - plan.start + 1;
      if (bailout || !whole) results.cutShort = 'the TAP report stops short of its plan';
    }
    if (type !== 'assert') continue;
    const { ok, skip, todo, name, id, diag } = data as Result;
    const path = [...above, name || `test ${id}`];
    readLevel(children, path, results, fileNamed);
    if (fileNamed(name) || diag?.type === 'suite') {
      const explained = children.some(([kind, child]) => kind === 'assert' && !(child as Result).ok);
      if (!ok && !explained) results.mark(fileNamed(name) ?? name, 'broken');
    } else results.add(nameIn(path.join(' > ')) ?? '', { status: skip || todo ? 'skipped' : ok ? 'passed' : 'failed' });
    children = [];
  }
}

export function readTap(text: string, results: Results, fileNamed: FileFinder): void {
  readLevel(Parser.parse(text) as Event[], [], results, fileNamed);
}
