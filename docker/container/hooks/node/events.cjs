const { appendFileSync } = require('node:fs');
const { join, relative } = require('node:path');
const { inspect } = require('node:util');

const FILE = join(__dirname, '..', 'events');
const WORKSPACE = process.env.DOGFOOD_WORKSPACE ?? process.cwd();

const LONGEST_MESSAGE = 16_000;
/** Messages must never make the file too large to read. */
let room = 8_000_000;

/**
 * Chai, and so vitest, shortens the values in its messages.
 * @param {any} error
 * @returns {string[]}
 */
function comparisonIn({ diff, showDiff, expected, actual }) {
  if (typeof diff === 'string' && diff.includes('\n')) return [diff];
  return showDiff && typeof expected === 'object'
    ? [`expected: ${inspect(expected)}`, `actual: ${inspect(actual)}`]
    : [];
}

/**
 * The message of an error, and then its trace.
 * @param {any} error
 * @returns {string}
 */
function describe(error) {
  if (typeof error?.message !== 'string') return typeof error === 'string' ? error : inspect(error);
  const stack = String(error.stack ?? '');
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) && !error.message.includes(line));
  // Only the stack says where a syntax error is.
  const place = /^\S+:\d+(?=\n)/.exec(stack)?.map((found) => `    at ${found}`) ?? [];
  return [`${error.name ? `${error.name}: ` : ''}${error.message}`, ...comparisonIn(error), ...place, ...frames].join(
    '\n',
  );
}

/** @param {unknown[]} errors */
function messageOf(errors) {
  if (errors.length === 0 || room <= 0) return undefined;
  const whole = errors.map(describe).join('\n');
  const laterFrames = whole.slice(LONGEST_MESSAGE).match(/^ +at .*/gm) ?? [];
  const message = [whole.slice(0, LONGEST_MESSAGE), ...laterFrames.slice(0, 10)].join('\n');
  room -= message.length;
  return message;
}

/** @param {Record<string, string | undefined>} event */
function emit(event) {
  const line = JSON.stringify({ pid: process.pid, ...event }).replace(/[\u2028\u2029]/g, ' ');
  appendFileSync(FILE, `${line}\n`);
}

/**
 * @param {string} path
 * @param {string[]} names The suites around the test, and then its own name.
 * @param {'passed' | 'failed' | 'skipped' | 'unreported'} status
 * @param {unknown[]} errors
 */
function emitTest(path, names, status, errors = []) {
  const file = relative(WORKSPACE, path);
  emit({ test: [file, ...names].join(' > '), file, status, message: messageOf(errors) });
}

/**
 * @param {string} path
 * @param {'broken' | 'empty'} status
 * @param {unknown[]} errors
 */
function emitFile(path, status, errors = []) {
  emit({ file: relative(WORKSPACE, path), status, message: messageOf(errors) });
}

module.exports = { emit, emitTest, emitFile };
