// Which files hold tests, and which of them a run has got to.
import { readText } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import { hasTestName } from '../restore/paths.js';
import type { Results } from '../results/results.js';

const SCRIPT_TEST = /(?<![.\w])(?:test|it)(?:\.\w+)*[(`]|\bdef test/;
const GO_TEST = /(?<=^func )Test\w*(?=\(\w* ?\*testing\.T\))/gm;

function goTestsIn(tree: Tree, path: string): string[] {
  return readText(tree, path)?.match(GO_TEST) ?? [];
}

/** Tells a test file from a helper that the runner also loads. What we cannot read, such as a Go package, counts. */
export function declaresTests(tree: Tree, file: string): boolean {
  const text = readText(tree, file);
  return text === undefined || (file.endsWith('.go') ? goTestsIn(tree, file).length > 0 : SCRIPT_TEST.test(text));
}

/** Go names only a test's package, so its files are known by the names of their tests. */
export function reportedGoFiles({ tests }: Results, tree: Tree): string[] {
  const names = new Set([...tests].map(([id, { file = '' }]) => id.slice(file.length + 1)));
  const files = [...tree.keys()].filter((path) => path.endsWith('_test.go'));
  return files.filter((path) => goTestsIn(tree, path).some((name) => names.has(name)));
}

/** A Go package is built as one, so a file of it that is left out is for another system or version. */
export function missesTestFile(results: Results, tree: Tree): boolean {
  const files = results.filesWith('passed', 'failed', 'skipped');
  const packages = new Set(reportedGoFiles(results, tree).map(parentOf));
  const isSeen = (path: string): boolean => files.has(path) || (path.endsWith('.go') && packages.has(parentOf(path)));
  return [...tree.keys()].some((path) => hasTestName(path) && !isSeen(path) && declaresTests(tree, path));
}
