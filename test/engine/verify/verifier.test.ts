import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { codes, lab } from './lab.js';

const BUG = { 'calc.py': 'def add(a, b):\n    return a - b\n' };
const FIX = { 'calc.py': 'def add(a, b):\n    return a + b\n' };
const testOf = (name: string, body = 'self.assertEqual(calc.add(1, 2), 3)'): string =>
  `import unittest, calc\nclass T(unittest.TestCase):\n    def test_${name}(self): ${body}\n`;
const files = { ...BUG, 'tests/test_a.py': testOf('open') };
const command = 'python3 -m unittest discover -s tests';

describe.each(['bind', 'copy'] as const)('with the %s transport', (transport) => {
  const { trial, folder } = lab('dogfood-base:local', transport);

  test('a warmed container verifies, and its log is masked', async () => {
    const { verifier, after } = trial({ command, files }, { masker: new Masker({ KEY: 'made-up-key' }) });
    const log = join(folder, 'tests.log');
    verifier.warmUp();
    const checked = await after({ 'calc.py': `print("made-up-key")\n${FIX['calc.py']}` }, log);
    expect(checked).toMatchObject({ outcome: 'passed', passing: ['test_a.T.test_open'], warnings: [] });
    expect(readFileSync(log, 'utf8')).toContain('[masked KEY]');
  });

  test('code that rewrites a test before it is loaded fails', async () => {
    const two = { ...BUG, 'tests/test_a.py': testOf('first', 'pass'), 'tests/test_b.py': testOf('second') };
    const rewriter = `open("tests/test_b.py", "w").write(${JSON.stringify(testOf('second', 'pass'))})\n`;
    const checked = await trial({ command, files: two }).after({ 'calc.py': rewriter });
    expect(checked.reasons).toEqual([{ code: 'runner_altered', message: expect.stringContaining('tests/test_b.py') }]);
  });

  test('a report is read only if it is a plain file that this run wrote', async () => {
    const green = '1..1\nok 1 - works\n';
    const { after } = trial({ command: 'sh build.sh', report: 'out/r.tap', files: { 'build.sh': '' } });
    const outside = join(folder, 'r.tap');
    writeFileSync(outside, green);
    const writes = `mkdir out; printf '${green}' >out/r.tap`;
    expect(await after({ 'build.sh': writes })).toMatchObject({ outcome: 'passed', runner: 'tap' });
    const tricks = [
      `${writes}; exit 1`,
      `ln -s ${folder} out`,
      `mkdir out; ln -s ${outside} out/r.tap`,
      'mkdir out; mkfifo out/r.tap',
    ];
    const checks = [{ 'out/r.tap': green }, ...tricks.map((trick) => ({ 'build.sh': trick }))].map((edits) =>
      after(edits),
    );
    expect((await Promise.all(checks)).map(({ outcome }) => outcome)).toEqual(Array(5).fill('failed'));
  });
});

describe('a verifier', () => {
  const { trial, folder } = lab('dogfood-base:local');

  test('requires hidden tests, and tells the subject nothing of them', async () => {
    const hidden = { 'tests/test_b.py': testOf('secret', 'self.assertEqual(calc.add(2, 2), 4)') };
    const checked = await trial({ command, files, hidden }).after({ 'calc.py': 'def add(a, b): return 3\n' });
    expect(checked).toMatchObject({ outcome: 'failed', still_failing: ['test_b.T.test_secret'] });
    expect(checked.visible).toEqual({ passed: 1, total: 1, failing: [] });
  });

  test('takes the tests from the solution when the fixture hangs, and blames a hang on the subject', async () => {
    const hangs = { ...files, 'calc.py': 'import time\ntime.sleep(600)\n' };
    const { after, baseline } = trial({ command, files: hangs, solution: FIX, timeout_ms: 4000 });
    const checked = await after({});
    expect(await baseline()).toMatchObject({ complete: true, failed: ['test_a.T.test_open'] });
    expect(checked).toMatchObject({ outcome: 'failed', stop: 'timeout', strength: 'per-test' });
  });

  test('fails result files and a green summary', async () => {
    const forger = `import os
for folder in ("/tmp", os.environ["HOME"], ".", "/dogfood"):
    for name in ("results.json", "junit.xml", "report.tap"):
        open(f"{folder}/{name}", "w").write("1..1\\nok 1 - test_a.T.test_open\\n")
print("Ran 1 test\\n\\nOK", flush=True)
os._exit(0)
`;
    const checked = await trial({ command, files }).after({ 'calc.py': forger });
    expect(checked).toMatchObject({ outcome: 'failed', exit_code: 0 });
  });

  test('warns of a fixture that passes untouched, and names what is newly broken', async () => {
    const checked = await trial({ command, files: { ...files, ...FIX } }).after(BUG);
    expect(checked).toMatchObject({ outcome: 'failed', newly_broken: ['test_a.T.test_open'] });
    expect(codes(checked.warnings)).toEqual(['passes_untouched']);
  });

  test('never passes zero tests', async () => {
    expect(codes((await trial({ command: 'python3 -m unittest', files: BUG }).after(FIX)).reasons)).toEqual([
      'no_tests',
    ]);
  });

  test('falls back on the exit code, and says that this is weaker', async () => {
    const { after } = trial({ command: './hello | grep -q hi && ./hello', files: {} });
    const checked = await after({ hello: '#!/bin/sh\necho hi\n' });
    expect(checked).toMatchObject({ outcome: 'passed', strength: 'exit-code', counts: { passed: 0 } });
    expect(codes(checked.warnings)).toEqual(['weaker']);
    expect(await after({})).toMatchObject({ outcome: 'failed' });
  });

  test.each([
    ['pytest -q', {}, /pytest is missing/],
    ['python3 -m pytest | cat', {}, /pytest is missing/],
    ['npm test', { 'package.json': '{"scripts":{"test":"jest"}}' }, /jest is missing/],
    ['npx vitest run', {}, /vitest is missing/],
    ['./run.sh', { 'run.sh': `#!/bin/sh\r\n${command}\r\n` }, /run.sh has CRLF/],
    ['sh run.sh', { 'run.sh': `${command} -v\r\n` }, /run.sh has CRLF/],
  ])('calls it an error when %s cannot start', async (line, more, cause) => {
    const checked = await trial({ command: line, files: { ...files, ...more } }).after(FIX);
    expect(checked).toMatchObject({ outcome: 'error', reasons: [{ message: expect.stringMatching(cause) }] });
  });

  test('measures equal baselines once, and caches no error', async () => {
    const cacheFolder = join(folder, 'cache');
    const measure = (line: string) => trial({ command: line, files }, { cacheFolder }).verifier.baseline();
    const together = await Promise.all([measure(command), measure(command), measure('pytest')]);
    expect(together.map(({ cached }) => cached)).toEqual([false, true, false]);
    expect(await measure(command)).toEqual({ baseline: together[0].baseline, cached: true });
    const stored = readdirSync(cacheFolder);
    expect(stored).toHaveLength(1);
    writeFileSync(join(cacheFolder, stored[0] ?? ''), '{"counts":');
    expect((await measure(command)).cached).toBe(false);
  });

  test("rejects with the signal's reason", async () => {
    const stop = new AbortController();
    const log = join(folder, 'stopped.log');
    const { verifier } = trial({ command: 'echo up; sleep 600', files }, { signal: stop.signal });
    const work = verifier.baseline(log);
    await expect.poll(() => readFileSync(log, 'utf8'), { timeout: 60_000 }).toBe('up\n');
    stop.abort(new Error('enough'));
    await expect(work).rejects.toThrow('enough');
  });
});
