// Runs as Node starts. If the program is jest, vitest or mocha, it adds our hook.
const program = process.argv[1] ?? '';
const runner = /\/_?(jest|vitest|mocha)(?:\.[cm]?js|\/lib\/cli\/cli\.js)?$/.exec(program)?.[1];

/** Only the outermost runner reports: one that a test starts is part of that test. */
function claim() {
  const free = Boolean(process.env.DOGFOOD_KIT);
  delete process.env.DOGFOOD_KIT;
  return free;
}

/** @param {string[]} added */
function addArguments(...added) {
  process.argv.splice(process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length, 0, ...added);
}

/** @param {string} flag @param {string} file */
function addReporter(flag, file) {
  // A reporter in the arguments overrides those in the settings, which may be what writes the fixture's own report.
  if (process.env.DOGFOOD_REPORT) return;
  const theirs = process.argv.some((argument) => argument.startsWith(flag)) ? [] : [`${flag}=default`];
  addArguments(...theirs, `${flag}=${__dirname}/${file}`);
}

/** A runner must not write the snapshots that it checks against. */
function dropSnapshotUpdates() {
  process.argv = process.argv.filter((argument) => !/^(?:-u|--update(?:Snapshot|-snapshot)?)$/.test(argument));
}

/** Notes, at the exit, each of Node's assertions that was replaced. */
function watchAssertions() {
  const assert = require('node:assert');
  const originals = [assert, assert.strict].map((module) => ({ module, was: Object.entries(module) }));
  const { emit } = require('./events.cjs');
  process.on('exit', () => {
    for (const { module, was } of originals) {
      const replaced = was.filter(([name, value]) => Reflect.get(module, name) !== value);
      for (const [name] of replaced) emit({ oddity: `assert.${name} was replaced while the tests ran` });
    }
  });
}

function hookMocha() {
  const folder = /^(.*\/mocha)\/(?:bin|lib\/cli)\/[^/]+$/.exec(require('node:fs').realpathSync(program))?.[1];
  if (!folder) return;
  const loaded = require(folder);
  require('./mocha.cjs')(loaded.default ?? loaded, claim);
  watchAssertions();
}

if (runner === 'mocha' && process.env.DOGFOOD_KIT) hookMocha();
if (runner === 'jest' && claim()) {
  dropSnapshotUpdates();
  if (!process.argv.includes('--ci')) addArguments('--ci');
  addReporter('--reporters', 'jest.cjs');
}
if (runner === 'vitest' && claim()) {
  dropSnapshotUpdates();
  // Our reporter turns the writing of snapshots off. Without it, this is the one switch that every version has.
  if (process.env.DOGFOOD_REPORT) process.env.CI ||= 'true';
  addReporter('--reporter', 'vitest.mjs');
}
// Under `node --test`, each file has a process of its own.
if (process.env.NODE_TEST_CONTEXT) watchAssertions();
