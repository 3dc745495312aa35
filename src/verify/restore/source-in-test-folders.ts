// A library may ship tools for its users' tests, as Django does in django/test/. They are source, whatever the folder's name.
import { readText } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import type { CommandReferences } from '../runner/command.js';
import { holdsTests } from './edited-tests.js';
import { isCode, isForeign, isInTestFolder } from './paths.js';

const TEST_FOLDER = /^(.+?\/tests?)\//s;
const ASSERTS = /\b(?:assert|expect)/i;
const PYTHON_TEST = /\bdef test/;
/** Tests run these, or compare with them. They are never imported. */
const SCRIPT_OR_SNAPSHOT = /\.(?:sh|snap)$/;

export interface TestLayout {
  /** With its hidden files. */
  tree: Tree;
  hidden: Tree;
  solution: Tree | undefined;
  references: CommandReferences;
}

/** The folder called `test` or `tests` that a path lies in, unless that is at the top or among other tests. */
function innerTestFolder(path: string): string | undefined {
  const folder = TEST_FOLDER.exec(path)?.[1];
  return folder && !isInTestFolder(folder) ? folder : undefined;
}

/** Whether the folder has tests of its own, or anything else that hidden/ or the test command brings in. */
function servesTests(folder: string, { tree, hidden, references }: TestLayout): boolean {
  const isInside = (path: string): boolean => path.startsWith(`${folder}/`);
  if (hidden.has(folder) || [...references.files].some(isInside)) return true;
  const hasTests = (paths: string[]): boolean => paths.some((path) => !isForeign(path) && holdsTests(tree, path));
  const all = [...tree.keys()];
  // If no file anywhere looks like a test, the tests have names that we do not know, and may well be here.
  return hasTests(all.filter(isInside)) || !hasTests(all);
}

/** Of these paths, the code that only lies in a folder with a test folder's name. */
export function sourceAmong(paths: string[], fixture: TestLayout): Set<string> {
  const { tree, solution } = fixture;
  const serving = new Map<string, boolean>();
  const isSource = (path: string): boolean => {
    const folder = innerTestFolder(path);
    if (!folder || !isCode(path)) return false;
    if (!serving.has(folder)) serving.set(folder, servesTests(folder, fixture));
    if (serving.get(folder)) return false;
    if (solution?.has(path)) return true;
    const text = readText(tree, path) ?? '';
    if (SCRIPT_OR_SNAPSHOT.test(path) || PYTHON_TEST.test(text)) return false;
    // A file that asserts may judge the work, unless it is shipped as a part of a Python package.
    return !ASSERTS.test(text) || tree.has(`${parentOf(folder)}/__init__.py`);
  };
  return new Set(paths.filter(isSource));
}
