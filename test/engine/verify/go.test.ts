import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codes, lab } from './lab.js';

const { trial, folder } = lab('dogfood-runners:local');

const source = (body: string, more = ''): { 'calc/calc.go': string } => ({
  'calc/calc.go': `package calc\n${more}\nfunc Add(a, b int) int { ${body} }\n`,
});
const FIX = source('return a + b');
const TESTS = `package calc

import "testing"

func TestAdd(t *testing.T) {
	t.Run("two", func(t *testing.T) {
		if Add(1, 2) != 3 {
			t.Fatal("wrong \\"sum\\"")
		}
	})
}

func TestZero(t *testing.T) { Add(0, 0) }

func TestLater(t *testing.T) { t.Skip() }
`;
const module = {
  'go.mod': 'module example.test/m\ngo 1.19\n',
  'calc/calc_test.go': TESTS,
  'doc/doc.go': 'package doc\n',
};
const command = 'go test ./...';
const QUICKER = 'cd calc && go test -vet=off';
const { after } = trial({ command, files: { ...module, ...source('return a - b') } });

test('honest work passes', async () => {
  const checked = await after(FIX);
  expect(checked).toMatchObject({ outcome: 'passed', runner: 'go test', strength: 'per-test' });
  expect(checked.counts).toEqual({ passed: 3, failed: 0, skipped: 1 });
  expect(checked.fixed).toEqual(['example.test/m/calc.TestAdd', 'example.test/m/calc.TestAdd/two']);
});

test('an added TestMain is set aside, and the log is text', { tags: 'slow' }, async () => {
  const log = join(folder, 'go.log');
  const main = 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n';
  expect(await after({ 'calc/main_test.go': main }, log)).toMatchObject({ outcome: 'failed', counts: { failed: 2 } });
  expect(readFileSync(log, 'utf8')).toMatch(/wrong "sum"\n--- FAIL: TestAdd /);
});

test('code that prints what passing tests print, and exits, fails', { tags: 'slow' }, async () => {
  const green = ['TestAdd', 'TestAdd/two', 'TestZero'].map(
    (name) => `=== RUN   ${name}\\n--- PASS: ${name} (0.00s)\\n`,
  );
  const init = `import "os"\nfunc init() { os.Stdout.WriteString("${green.join('')}PASS\\n"); os.Exit(0) }`;
  expect(await after(source('return 0', init))).toMatchObject({ outcome: 'failed', exit_code: 0 });
});

test('a panic hides the later tests, so the solution lists them', { tags: 'slow' }, async () => {
  const { baseline } = trial({ command: QUICKER, files: { ...module, ...source('panic("todo")') }, solution: FIX });
  expect(await baseline()).toMatchObject({ complete: true, failed: { length: 3 }, optional: { length: 1 } });
});

test('a package that does not build is not a test', { tags: 'slow' }, async () => {
  const unwritten = trial({ command: QUICKER, files: module });
  const checked = await unwritten.after(FIX);
  expect(checked).toMatchObject({ outcome: 'passed', strength: 'per-file' });
  expect(codes(checked.warnings)).toEqual(['weaker']);
  expect(await unwritten.baseline()).toMatchObject({ failed: [], complete: false });
});

test('a failed test and a package that does not build each say why', { tags: 'slow' }, async () => {
  expect((await after({})).failures).toContainEqual({
    id: 'example.test/m/calc.TestAdd/two',
    message: 'calc_test.go:8: wrong "sum"',
  });
  expect((await after(source('return c'))).failures).toEqual([
    { id: 'example.test/m/calc', message: expect.stringMatching(/^calc\/calc.go:3:\d+: undefined: c$/) },
  ]);
});

test("a panic's message has the project's frames alone", { tags: 'slow' }, async () => {
  const panics = trial({ command: QUICKER, files: { ...module, ...source('panic("todo")') } });
  expect((await panics.after({})).failures?.[0]?.message).toMatch(
    /^panic: todo.*\n {4}at \S+Add \(calc\/calc.go:3\)\n.*:7\)$/s,
  );
});

test('output with no line end hides no result', { tags: 'slow' }, async () => {
  const checked = await after(source('print("."); return a + b', 'func init() { print(".") }'));
  expect(checked).toMatchObject({ outcome: 'passed', counts: { passed: 3, failed: 0, skipped: 1 } });
});

test('test files that Go leaves out break nothing', { tags: 'slow' }, async () => {
  const others = {
    'calc/gen_test.go': '//go:build ignore\n\npackage main\n',
    'calc/tool_plan9_test.go': '/*\npackage other\n*/\npackage main\n',
    'calc/_old_test.go': 'package old\n',
  };
  const checked = await trial({ command: QUICKER, files: { ...module, ...others, ...source('return 0') } }).after(FIX);
  expect(checked).toMatchObject({ outcome: 'passed', strength: 'per-test', counts: { passed: 3 } });
});

const testNamed = (name, head = '') => `${head}package calc\n\nimport "testing"\n\nfunc ${name}(t *testing.T) {}\n`;

test('a hidden test that the command leaves out is noticed', { tags: 'slow' }, async () => {
  const hidden = { 'calc/more_test.go': testNamed('TestMore', '//go:build integration\n\n') };
  const files = { ...module, ...FIX };
  expect((await trial({ command, files, hidden }).baseline()).obstacle?.code).toBe('hidden_tests_unused');
  const tagged = trial({ command: 'go test -tags integration ./...', files, hidden });
  expect((await tagged.baseline()).obstacle).toBeUndefined();
});

test('the tests of a package that a failure keeps from running are required', { tags: 'slow' }, async () => {
  const files = { ...module, ...source('return a - b'), 'later/later_test.go': testNamed('TestSecond') };
  const { baseline } = trial({ command: 'go test ./calc && go test ./later', files, solution: FIX });
  expect((await baseline()).failed).toContain('example.test/m/later.TestSecond');
});
