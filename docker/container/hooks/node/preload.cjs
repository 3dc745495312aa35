// Runs as Node starts. If the program is jest or vitest, it adds our reporter to the arguments.
const runner = /\/(jest|vitest)(\.[cm]?js)?$/.exec(process.argv[1] ?? '')?.[1];

// A reporter in the arguments overrides those in the settings, which may be what writes the fixture's own report.
if (runner && process.env.DOGFOOD_KIT && !process.env.DOGFOOD_REPORT) {
  // Only the outermost runner reports: one that a test starts is part of that test.
  delete process.env.DOGFOOD_KIT;
  const [flag, reporter] = runner === 'jest' ? ['--reporters', 'jest.cjs'] : ['--reporter', 'vitest.mjs'];
  const theirs = process.argv.some((argument) => argument.startsWith(flag)) ? [] : [`${flag}=default`];
  const end = process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(end, 0, ...theirs, `${flag}=${__dirname}/${reporter}`);
}

// Under `node --test`, each file has a process of its own, which notes an assertion that was replaced.
if (process.env.NODE_TEST_CONTEXT) {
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
