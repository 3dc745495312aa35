import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import events from './events.cjs';

/**
 * @typedef {{ type?: string, error?: { failureType?: string } }} Details
 * @typedef {{ name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown, details?: Details }} Data
 */

/** @type {string[]} */
const suites = [];
/** How many tests each file has announced and not yet reported. @type {Map<string, number>} */
const owed = new Map();

/**
 * @param {string} type
 * @param {Data} data
 */
function hear(type, { name, nesting, file: location = '', skip, todo, details }) {
  const file = location.startsWith('file:') ? fileURLToPath(location) : location;
  // Node passes off a file that crashed, or that held no tests, as a test.
  const isFile = nesting === 0 && (file === '' || resolve(name) === file);
  if (type === 'test:start') suites.splice(nesting, suites.length, name);
  if (!isFile && type !== 'test:start') owed.set(file, (owed.get(file) ?? 0) + (type === 'test:enqueue' ? 1 : -1));
  if (type !== 'test:pass' && type !== 'test:fail') return;
  const passed = type === 'test:pass';
  if (isFile) events.emitFile(resolve(name), passed ? 'empty' : 'broken');
  else if (details?.type !== 'suite') {
    const skipped = [skip, todo].some((mark) => mark !== undefined && mark !== false);
    const failure = details?.error?.failureType === 'cancelledByParent' ? 'unreported' : 'failed';
    events.emitTest(file, [...suites.slice(0, nesting), name], skipped ? 'skipped' : passed ? 'passed' : failure);
  } else if (!passed && !todo && details.error?.failureType !== 'subtestsFailed') events.emitFile(file, 'broken');
}

/** @param {AsyncIterable<{ type: string, data: Data }>} source */
// biome-ignore lint/correctness/useYield: a reporter must be a generator, and this one prints nothing
export default async function* report(source) {
  events.emit({ begin: 'node --test' });
  for await (const { type, data } of source) if (/^test:(enqueue|start|pass|fail)$/.test(type)) hear(type, data);
  for (const [file, count] of owed) if (count > 0) events.emitFile(file, 'broken');
  events.emit({ end: 'node --test' });
}
