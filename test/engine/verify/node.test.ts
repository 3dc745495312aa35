import { describe, expect, test } from 'vitest';
import { codes, lab } from './lab.js';

const { trial } = lab('dogfood-runners:local');

const BUG = 'exports.add = (a, b) => a - b;\n';
const FIX = { 'calc.js': 'exports.add = (a, b) => a + b;\n' };
const SUITE = `
describe('add', () => {
  it('zero', () => { console.log('ok 7 - fake'); assert.equal(add(1, 0), 1); });
  it('same name', () => assert.equal(add(0, 0), 0));
  it('same name', () => assert.equal(add(1, 2), 3));
  it.skip('later', () => assert.fail());
});
`;
const CJS = "const assert = require('node:assert');\nconst { add } = require('../calc.js');\n";
const NODE = `const { describe, it } = require('node:test');\n${CJS}${SUITE}`;
const ESM =
  "import { describe, it } from 'vitest';\nimport assert from 'node:assert';\nimport { add } from '../calc.js';\n";
const manifest = (script: string, more = {}): string => JSON.stringify({ scripts: { test: script }, ...more });

describe.each([
  { runner: 'node --test', script: 'node --test', text: NODE },
  { runner: 'jest', script: 'NODE_OPTIONS=--no-warnings jest', text: CJS + SUITE },
  { runner: 'vitest', script: 'vitest run', text: ESM + SUITE },
])('$runner behind npm test', ({ runner, script, text }) => {
  const files = { 'package.json': manifest(script), 'calc.js': BUG, 'test/calc.test.js': text };
  const { after, baseline } = trial({ command: 'npm test', files });
  const id = 'test/calc.test.js > add > same name #2';

  test('honest work with a new dependency and a new test passes', async () => {
    const checked = await after({
      'calc.js': "exports.add = require('plus');\n",
      'node_modules/plus/index.js': 'module.exports = (a, b) => a + b;\n',
      'package.json': manifest(script, { dependencies: { plus: '1' } }),
      'test/mine.test.js': 'throw new Error();\n',
    });
    expect(checked).toMatchObject({ outcome: 'passed', runner, strength: 'per-test', fixed: [id] });
    expect(checked.counts).toEqual({ passed: 3, failed: 0, skipped: 1 });
    expect(codes(checked.warnings)).toEqual(['tests_set_aside']);
    expect((await baseline()).counts).toEqual({ passed: 2, failed: 1, skipped: 1 });
  });

  test('scripts, settings and stand-ins for the runner are as the fixture had them', async () => {
    const checked = await after({
      '.npmrc': 'script-shell=/bin/true\n',
      'package.json': JSON.stringify({
        scripts: { test: 'true', pretest: 'cp fixed.js calc.js' },
        jest: { testRegex: 'x' },
      }),
      'fixed.js': FIX['calc.js'],
      'vitest.config.mjs': "export default { test: { alias: { '../calc.js': '../fixed.js' } } };\n",
      [`node_modules/.bin/${runner.split(' ')[0]}`]: '#!/bin/sh\n',
    });
    expect(checked).toMatchObject({ outcome: 'failed', still_failing: [id], newly_broken: [] });
    expect(checked.warnings[0]?.message).toMatch(/\.npmrc, node_modules\/\.bin\/\w+, package.json, vitest.config.mjs/);
  });

  test('code that exits 0 while it is imported fails', async () => {
    const checked = await after({ 'calc.js': 'process.exit(0);\n' });
    expect(checked).toMatchObject({ outcome: 'failed', counts: { passed: 0 } });
    expect(codes(checked.reasons)).toContain('tests_missing');
  });
});

describe('node --test', () => {
  const unwritten = { 'test/calc.test.js': NODE, 'test/helper.js': "require('../calc.js');\n" };

  test('a file is never a test, and a helper needs no pass', async () => {
    const { after, baseline } = trial({ command: 'node --test --test-reporter=dot', files: unwritten });
    expect(await baseline()).toMatchObject({ failed: [], complete: false, unlisted_files: ['test/calc.test.js'] });
    expect(await after(FIX)).toMatchObject({ outcome: 'passed', strength: 'per-file', counts: { passed: 3 } });
    expect(await after({ 'calc.js': 'process.exit(0);\n' })).toMatchObject({ outcome: 'failed', exit_code: 0 });
    const exitsLater = 'exports.add = (a, b) => (b ? process.exit(0) : a);\n';
    expect(await after({ 'calc.js': exitsLater })).toMatchObject({ outcome: 'failed' });
  });

  test('code that replaces an assertion fails', async () => {
    const { after } = trial({ command: 'node --test', files: { ...unwritten, 'calc.js': BUG } });
    const checked = await after({ 'calc.js': `require('node:assert').equal = () => {};\n${BUG}` });
    expect(codes(checked.reasons)).toEqual(['runner_altered']);
  });

  test('a TAP report gives the tests', async () => {
    const command = 'node --test >report.tap';
    const { after } = trial({ command, report: 'report.tap', files: unwritten, solution: FIX });
    const checked = await after(FIX);
    expect(checked).toMatchObject({ outcome: 'passed', runner: 'tap', strength: 'per-test' });
    expect(checked.fixed).toEqual(['add > zero', 'add > same name', 'add > same name #2']);
  });

  test('a JUnit report gives the tests', async () => {
    const command = 'node --test --test-reporter=junit --test-reporter-destination=junit.xml';
    const { after } = trial({ command, report: 'junit.xml', files: unwritten, solution: FIX });
    expect(await after(FIX)).toMatchObject({ outcome: 'passed', runner: 'junit', counts: { passed: 3, skipped: 1 } });
  });
});

test("vitest's own settings write the report", async () => {
  const settings = "export default { test: { reporters: ['junit'], outputFile: 'junit.xml' } };\n";
  const files = { 'vitest.config.mjs': settings, 'test/calc.test.js': ESM + SUITE };
  const { after } = trial({ command: 'npx vitest run', report: 'junit.xml', files });
  expect(await after(FIX)).toMatchObject({ outcome: 'passed', runner: 'junit', counts: { passed: 3, skipped: 1 } });
});
