import { expect, test } from 'vitest';
import { declaresTests, missesTestFile } from '../../../src/verify/baseline/test-files.js';
import { Results } from '../../../src/verify/results/results.js';
import { tree } from './trees.js';

test.each([
  ['func TestAdd(t *testing.T) {}', true],
  ['func Test_add(*testing.T) {}', true],
  ['func TestMain(m *testing.M) {}', false],
  ['// `go test` has parsed the flags.\nfunc helper(t *testing.T) {}', false],
])('whether %j declares a Go test', (text, expected) => {
  expect(declaresTests(tree({ 'a_test.go': `package a\n\n${text}\n` }), 'a_test.go')).toBe(expected);
});

test.each([
  ['calc/calc_windows_test.go', false],
  ['other/other_test.go', true],
])('whether a run of one Go package has missed %s', (path, expected) => {
  const results = new Results();
  results.add('example.test/m/calc.TestAdd', { status: 'passed', file: 'example.test/m/calc' });
  const files = { 'calc/calc_test.go': 'func TestAdd(t *testing.T) {}', [path]: 'func TestMore(t *testing.T) {}' };
  expect(missesTestFile(results, tree(files))).toBe(expected);
});
