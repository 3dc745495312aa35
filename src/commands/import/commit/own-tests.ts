// A commit's own tests are run by taking the other test files away. That works with any command and any runner.
import { filterTree, parentOf, type Tree } from '../../../tree/tree.js';
import { declaresTests } from '../../../verify/baseline/test-files.js';
import { hasTestName } from '../../../verify/restore/paths.js';
import type { Draft } from './draft.js';
import { hasName, stemOf, textIn } from './texts.js';

/** Every file directly in one of Cargo's tests/ folders is a test program. Under src/ it is a module. */
const CARGO_TEST = /(?<!(?:^|\/)src(?:\/.*)?)(?:^|\/)tests\/[^/]+\.rs$/;

export function holdsOwnTests(tree: Tree, path: string): boolean {
  if (tree.get(path)?.type !== 'file') return false;
  return path.endsWith('_test.go') || CARGO_TEST.test(path) || (hasTestName(path) && declaresTests(tree, path));
}

/** The test files that the commit leaves alone, and that its own tests do not need. */
function otherTests({ result, split, doubts }: Draft): Set<string> {
  const all = [...result.keys()].filter((path) => holdsOwnTests(result, path));
  const changed = new Set([...split.tests, ...split.source]);
  const readsChanged = (path: string): boolean => {
    const text = textIn(result, path);
    // One test file may hold the cases or the base class of another.
    const usesTest = (test: string): boolean => hasTestName(test) && isNamedIn(text, test);
    return doubts.amongSource.some(({ mention }) => mention.test(text)) || split.tests.some(usesTest);
  };
  const own = new Set(all.filter((path) => changed.has(path) || readsChanged(path)));
  const others = new Set(own.size > 0 ? all.filter((path) => !own.has(path)) : []);
  for (const path of own) {
    const text = textIn(result, path);
    for (const other of others) {
      // The test files of a Go package are compiled together.
      const isNeeded = path.endsWith('.go') ? parentOf(other) === parentOf(path) : isNamedIn(text, other);
      if (isNeeded && others.delete(other)) own.add(other);
    }
  }
  return others;
}

function isNamedIn(text: string, path: string): boolean {
  const stem = stemOf(path);
  return !/^tests?$/.test(stem) && hasName(text, stem);
}

/** The starting files, with only those tests that the commit has to do with. If it has none, all stay. */
export function withOwnTestsOnly(original: Tree, draft: Draft): Tree {
  const others = otherTests(draft);
  return filterTree(original, (path) => !others.has(path));
}
