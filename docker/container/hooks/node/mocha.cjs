// Mocha takes one reporter only, so this listens to its runner instead, and leaves the arguments alone.
const { emit, emitFile, emitTest } = require('./events.cjs');

/**
 * @typedef {{ file?: string, parent?: Suite, title: string }} Suite
 * @typedef {Suite & { type: string, titlePath(): string[], fullTitle(): string, isPending(): boolean }} Test
 */

/** @param {Suite | undefined} node @returns {string | undefined} */
function fileOf(node) {
  return node && (node.file || fileOf(node.parent));
}

/**
 * @param {Test} test
 * @param {'passed' | 'failed' | 'skipped' | 'unreported'} status
 * @param {unknown[]} errors
 */
function report(test, status, errors = []) {
  const file = fileOf(test);
  // A hook that fails, and an error outside any test, are dressed as tests.
  if (test.type === 'hook' || !file) emitFile(file ?? test.title, 'broken', errors);
  else emitTest(file, test.titlePath(), status, errors);
}

/** Tests that a failed hook or --bail keeps from running are then still known. @param {any} runner */
function announce({ suite, _grep: pattern, _invert: invert }) {
  suite.eachTest((/** @type {Test} */ test) => {
    if (!test.isPending() && pattern.test(test.fullTitle()) !== Boolean(invert)) report(test, 'unreported');
  });
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, original: () => any, ...args: any[]) => unknown} wrapper
 */
function around(owner, name, wrapper) {
  const original = owner[name];
  if (!original) return;
  owner[name] = function (/** @type {unknown[]} */ ...args) {
    return wrapper(this, () => original.apply(this, args), ...args);
  };
}

/**
 * @param {any} Mocha
 * @param {() => boolean} claim Says yes to the outermost runner alone. Mocha's own launcher may only start another.
 */
module.exports = function hook(Mocha, claim) {
  /** A test may run a mocha of its own. @type {unknown} */
  let root;
  /** @type {unknown} */
  let ours;
  let loading = '';
  /** @param {any} mocha @param {() => any} original */
  function begin(mocha, original) {
    if (!claim()) return original();
    root = mocha.suite;
    emit({ begin: 'mocha' });
    mocha.suite.on('pre-require', (/** @type {unknown} */ _context, /** @type {string} */ file) => {
      loading = file;
    });
    /** @param {unknown} error */
    const broken = (error) => {
      if (loading) emitFile(loading, 'broken', [error]);
      throw error;
    };
    try {
      const result = original();
      return result instanceof Promise ? result.catch(broken) : result;
    } catch (error) {
      return broken(error);
    }
  }
  for (const name of ['loadFilesAsync', 'run']) around(Mocha.prototype, name, begin);
  around(Mocha.Runner.prototype, 'emit', (runner, original, event, test, error) => {
    if (event === 'start' && runner.suite === root) ours = runner;
    if (runner !== ours) return original();
    if (event === 'start') announce(runner);
    else if (event === 'pass') report(test, 'passed');
    else if (event === 'fail') report(test, 'failed', [error]);
    else if (event === 'pending') report(test, 'skipped');
    else if (event === 'end') emit({ end: 'mocha' });
    return original();
  });
};
