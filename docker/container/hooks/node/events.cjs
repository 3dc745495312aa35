const { appendFileSync } = require('node:fs');
const { join, relative } = require('node:path');

const FILE = join(__dirname, '..', 'events');
const WORKSPACE = process.env.DOGFOOD_WORKSPACE ?? process.cwd();

/** @param {Record<string, string | undefined>} event */
function emit(event) {
  const line = JSON.stringify({ pid: process.pid, ...event }).replace(/[\u2028\u2029]/g, ' ');
  appendFileSync(FILE, `${line}\n`);
}

/**
 * @param {string} path
 * @param {string[]} names The suites around the test, and then its own name.
 * @param {'passed' | 'failed' | 'skipped' | 'unreported'} status
 */
function emitTest(path, names, status) {
  const file = relative(WORKSPACE, path);
  emit({ test: [file, ...names].join(' > '), file, status });
}

/**
 * @param {string} path
 * @param {'broken' | 'empty'} status
 */
function emitFile(path, status) {
  emit({ file: relative(WORKSPACE, path), status });
}

module.exports = { emit, emitTest, emitFile };
