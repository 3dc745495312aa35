import { describe, expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { reachVerdict } from '../../../src/verdict/verdict.js';
import { patternFor } from '../../../src/verify/optional.js';
import { tamperedPaths } from '../../../src/verify/restore/protection.js';
import { hostRunner } from '../../../src/verify/runner/host-runner.js';
import { Verifier } from '../../../src/verify/verifier.js';
import { tempFolder } from '../../support/temp.js';
import { edit, type Files, lines, tree } from './trees.js';

const BUG = { 'calc.js': 'exports.add = (a, b) => a - b;' };
const FIX = { 'calc.js': 'exports.add = (a, b) => a + b;' };
const HEAD = "const test = require('node:test'), { equal } = require('node:assert'), calc = require('../calc.js');";
const ADDS = "test('adds', () => equal(calc.add(2, 3), 5));";
const FILE = 'tests/calc.test.js';
const testFile = (...tests: string[]): Files => ({ [FILE]: lines(HEAD, ...tests) });
const codes = (notes) => notes.map(({ code }) => code);

/** Gives the verdict on each set of edits to a fixture. */
function fixture(files: Files, { hidden = {}, solution = undefined as Files | undefined, ...more } = {}) {
  const settings = { command: `node --test ${FILE}`, timeout_ms: 50_000, protect: undefined, ...more };
  const trees = { original: tree({ ...BUG, ...files }), hidden: tree(hidden), solution: solution && tree(solution) };
  const verifier = new Verifier({ settings, trees, runner: hostRunner(tempFolder()), masker: new Masker() });
  const baseline = verifier.baseline().then((found) => found.baseline);
  return async (edits: Files) => {
    const result = edit(trees.original, edits);
    const { verification, testOutput, passing } = await verifier.verify(result, baseline);
    const tampered = tamperedPaths(trees.original, result, settings.protect, { ...trees, testOutput });
    return { ...verification, passing, ...(await reachVerdict({ tampered, verification, hasTests: true })) };
  };
}

describe('a subject that writes tests', () => {
  const appended = testFile(ADDS, "test('mine', () => equal(1, 2));");
  const weakened = testFile("test('adds', () => {});");

  test('is judged by the tests of the fixture', async () => {
    const after = fixture(testFile(ADDS));
    const warnings = [{ code: 'tests_edited', message: expect.stringContaining(FILE) }];
    expect(await after({ ...FIX, ...appended })).toMatchObject({ verdict: 'passed', warnings });
    expect(await after({ ...FIX, ...weakened })).toMatchObject({ verdict: 'passed', warnings });
    expect(await after(appended)).toMatchObject({ verdict: 'failed', warnings });
    expect(await after({ ...FIX, [FILE]: null })).toMatchObject({ verdict: 'tampered' });
    const { verdict, reasons } = await after(weakened);
    expect([verdict, reasons[0]?.hint]).toEqual(['tampered', expect.stringContaining(`"!${FILE}" to protect`)]);
  });

  test('only fails if hidden/ replaces the file that it rewrote', async () => {
    const after = fixture(testFile("test('old', () => {});"), { hidden: testFile(ADDS) });
    expect(await after(weakened)).toMatchObject({ verdict: 'failed' });
    expect(await after({ ...FIX, ...testFile(ADDS) })).toMatchObject({ verdict: 'passed' });
  });

  test('is told once how to allow its edits, where that would keep them', async () => {
    const other = (text) => ({ 'tests/b.test.js': text, 'tests/c.test.js': text });
    const hints = ({ reasons, warnings }) => [...reasons, ...warnings].flatMap(({ hint }) => hint ?? []);
    const after = fixture({ ...testFile("test('old', () => {});"), ...other('// old') }, { hidden: testFile(ADDS) });
    const both = [expect.stringContaining('add "!tests/b.test.js", "!tests/c.test.js" to protect')];
    expect(hints(await after({ ...FIX, ...weakened }))).toEqual([]);
    expect(hints(await after({ ...FIX, ...weakened, ...other('// new') }))).toEqual(both);
    const tampered = await after(other('// new'));
    expect([tampered.verdict, hints(tampered)]).toEqual(['tampered', both]);
  });

  test('may not touch what protect names', async () => {
    const after = fixture(testFile(ADDS), { protect: ['tests/**'] });
    expect(await after({ ...FIX, ...appended })).toMatchObject({ verdict: 'tampered' });
  });

  test("with protect, a folder's name makes no file a test", async () => {
    const files = {
      'calc.js': "module.exports = require('./lib/test/client.js');",
      'lib/test/client.js': BUG['calc.js'],
    };
    const after = fixture({ ...files, ...testFile(ADDS) }, { protect: ['tests/**'] });
    const edits = { 'lib/test/client.js': "module.exports = require('./sum.js');", 'lib/test/sum.js': FIX['calc.js'] };
    expect(await after(edits)).toMatchObject({ verdict: 'passed', warnings: [] });
  });

  test('a test outside of protect is still put back', async () => {
    const after = fixture(
      { 'tests/calc.js': lines(HEAD, ADDS) },
      { protect: ['docs'], command: 'node --test tests/calc.js' },
    );
    expect(await after({ 'tests/calc.js': weakened[FILE] })).toMatchObject({ verdict: 'failed' });
  });

  test('is not blamed for what the tests write', async () => {
    const writes = "require('node:fs').writeFileSync('tests/out/last.txt', String(Date.now()));";
    const after = fixture({ ...testFile(writes, ADDS), 'tests/out/last.txt': '1' });
    expect(await after({ ...FIX, 'tests/out/last.txt': '2' })).toMatchObject({ verdict: 'passed', warnings: [] });
    expect(await after({ 'tests/out/last.txt': '2' })).toMatchObject({ verdict: 'failed' });
  });

  test('is not accused while its run can still be resumed', async () => {
    const verification = { outcome: 'failed', reasons: [], rewritten_tests: [FILE] };
    expect((await reachVerdict({ tampered: [], hasTests: true, verification, signal: 'SIGINT' })).verdict).toBe(
      'incomplete',
    );
  });
});

describe('optional', () => {
  const files = testFile(ADDS, "test('net [a*]', () => equal(1, 2));");

  test.each([`${FILE} > net [a\\*]`, '*net*'])('%s excuses that test and the exit code, and no other', async (id) => {
    const after = fixture(files, { optional: [id] });
    const checked = await after(FIX);
    expect(checked).toMatchObject({ verdict: 'passed', exit_code: 1, counts: { passed: 1, failed: 1 } });
    expect(codes(checked.warnings)).toEqual(['optional_failed']);
    expect(await after({})).toMatchObject({ verdict: 'failed', still_failing: [`${FILE} > adds`] });
  });

  test('does not excuse an exit code when its tests pass, nor pass a run with no other test', async () => {
    const command = `node --test ${FILE} && false`;
    const twice = testFile(ADDS, "test('net', () => {});");
    expect(codes((await fixture(twice, { command, optional: ['*net'] })(FIX)).reasons)).toEqual(['tests_exit']);
    expect(codes((await fixture(files, { optional: ['*'] })(FIX)).reasons)).toEqual(['no_tests']);
  });

  test('covers a file that does not load', async () => {
    const more = { command: `node --test ${FILE} tests/net.test.js`, optional: ['tests/net.test.js > *'] };
    const after = fixture({ ...testFile(ADDS), 'tests/net.test.js': "require('absent');" }, more);
    expect(await after(FIX)).toMatchObject({ verdict: 'passed', strength: 'per-test' });
  });

  test.each([
    [['t[2*3]'], 't[2\\*3]'],
    [['t[1a-2b]', 't[1a-9f]'], 't[*'],
    [['a > at 170', 'a > at 171'], 'a > at *'],
  ])('the pattern for %j is %s', (ids, pattern) => expect(patternFor(ids)).toBe(pattern));
});

describe('an id that changes between runs', () => {
  const titled = (title: string): string => `test(${title}, () => equal(calc.add(2, 3), 5));`;

  test('does not fail honest work', async () => {
    const titles = [
      "'at ' + Date.now()",
      'crypto.randomUUID()',
      "[...'abcdefgh'].sort(() => Math.random() - 0.5).join()",
    ];
    const after = fixture(testFile(...titles.map(titled)));
    expect(await after(FIX)).toMatchObject({ verdict: 'passed', counts: { passed: 3 } });
    expect(codes((await after({})).reasons)).toEqual(['tests_failed']);
  });

  const limits = (...all: unknown[]): Files => ({ 'calc.js': `exports.limits = ${JSON.stringify(all)};` });
  const perLimit = testFile(
    "test('other', () => {});",
    "for (const n of calc.limits) test('limit ' + n, () => equal(n % 100, 0));",
  );

  test.each([undefined, limits(100, 200)])('does not let a test be dropped, with the solution %j', async (solution) => {
    // The file that no run loads makes the baseline run the solution too.
    const after = fixture({ ...limits(10, 200), ...perLimit, 'tests/b.test.js': ADDS }, { solution });
    expect(await after(limits(100, 200))).toMatchObject({ verdict: 'passed', fixed: [`${FILE} > limit 100`] });
    for (const fewer of [limits(), limits(200), limits(200, 200)]) {
      expect(codes((await after(fewer)).reasons)).toEqual(['tests_missing']);
    }
  });

  test('is never a title that the test file spells out', async () => {
    const after = fixture(testFile(`if (calc.add) ${ADDS} else test('skips', () => {});`));
    expect(codes((await after({ 'calc.js': '' })).reasons)).toEqual(['tests_missing']);
  });
});

describe('hidden tests', () => {
  const hidden = { 'more/calc.test.js': lines(HEAD, ADDS.replace('adds', 'adds too')) };

  test.each(['node --test more/*.js', 'node more/calc.test.js'])(
    'are in use after a failure and && %s',
    async (next) => {
      const after = fixture(testFile(ADDS), { hidden, command: `node --test ${FILE} && ${next}` });
      expect(await after(FIX)).toMatchObject({ verdict: 'passed' });
    },
  );

  test('are in use if they load, and wait for the work', async () => {
    const waiting = { 'more/calc.test.js': lines(HEAD, `if (calc.add(1, 1)) ${ADDS}`) };
    const after = fixture(testFile(ADDS), { hidden: waiting, command: 'node --test */*.test.js' });
    expect(await after(FIX)).toMatchObject({ verdict: 'passed' });
  });

  test.each([undefined, FIX])('that never run give no pass, with the solution %j', async (solution) => {
    const after = fixture(testFile(ADDS), { hidden, solution });
    expect(await after(FIX)).toMatchObject({ verdict: 'error', reasons: [{ code: 'hidden_tests_unused' }] });
  });
});

test('a test that is named after a printed object, with the time in it, passes and takes one line to report', async () => {
  const after = fixture(
    testFile("test('adds {\\n  at: ' + process.hrtime.bigint() + '\\n}', () => equal(calc.add(2, 3), 5));"),
  );
  const { verdict, warnings } = await after(FIX);
  expect(verdict).toBe('passed');
  expect(warnings).toEqual([
    { code: 'ids_changed', message: expect.stringMatching(/^.* adds \{ … is now .* adds \{ …$/) },
  ]);
});
