import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import events from './events.cjs';

/**
 * @typedef {{ type?: string, error?: { failureType?: string, cause?: unknown } }} Details
 * @typedef {{ name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown, details?: Details, message?: string }} Data
 */

/** @type {string[]} */
const suites = [];
/** How many tests each file has announced and not yet reported. @type {Map<string, number>} */
const owed = new Map();
/** The end of what each file wrote to stderr: all that Node knows of why one crashed. @type {Map<string, string[]>} */
const stderr = new Map();
const LINES_OF_STDERR = 60;

/** @param {Data} data */
function hearStderr({ file = '', message = '' }) {
  stderr.set(resolve(file), [...(stderr.get(resolve(file)) ?? []), message].slice(-LINES_OF_STDERR));
}

/**
 * Above the error, Node prints its place and that line of code. It marks no column at the end of a file.
 * @param {string} file
 */
function crashOf(file) {
  const text = (stderr.get(file) ?? []).join('').replace(/\nNode\.js v.*\s*$/, '');
  const start = Math.max(0, text.search(/^\w*Error\b/m));
  const place = /(?:^|\n)(\S+:\d+)\n.*(?:\n\s*\^|\s*$)/.exec(text.slice(0, start))?.[1];
  return `${text.slice(start).trimEnd()}${place ? `\n    at ${place}` : ''}`;
}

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
  const errors = passed ? [] : [details?.error?.cause ?? details?.error];
  if (isFile && passed) events.emitFile(resolve(name), 'empty');
  else if (isFile) events.emitFile(resolve(name), 'broken', [crashOf(resolve(name)) || errors[0]]);
  else if (details?.type !== 'suite') {
    const skipped = [skip, todo].some((mark) => mark !== undefined && mark !== false);
    const failure = details?.error?.failureType === 'cancelledByParent' ? 'unreported' : 'failed';
    const status = skipped ? 'skipped' : passed ? 'passed' : failure;
    events.emitTest(file, [...suites.slice(0, nesting), name], status, errors);
  } else if (!passed && !todo && details.error?.failureType !== 'subtestsFailed')
    events.emitFile(file, 'broken', errors);
}

/** @param {AsyncIterable<{ type: string, data: Data }>} source */
// biome-ignore lint/correctness/useYield: a reporter must be a generator, and this one prints nothing
export default async function* report(source) {
  events.emit({ begin: 'node --test' });
  for await (const { type, data } of source) {
    if (type === 'test:stderr') hearStderr(data);
    else if (/^test:(enqueue|start|pass|fail)$/.test(type)) hear(type, data);
  }
  for (const [file, count] of owed) if (count > 0) events.emitFile(file, 'broken');
  events.emit({ end: 'node --test' });
}
