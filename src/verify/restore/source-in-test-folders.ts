// A library may ship tools for its users' tests, as Django does in django/test/. They are source, whatever the folder's name.
import { readText } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import type { CommandReferences } from '../runner/command.js';
import { holdsTests } from './edited-tests.js';
import { isCode, isInTestFolder } from './paths.js';

const TEST_FOLDER = /^(.+?\/tests?)\//s;
const ASSERTS = /\b(?:assert|expect)/i;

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
  return [...tree.keys()].some((path) => isInside(path) && holdsTests(tree, path));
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
    // A file that asserts may judge the work, so it needs more to speak for it.
    const isInPackage = tree.has(`${parentOf(folder)}/__init__.py`);
    return solution?.has(path) || isInPackage || !ASSERTS.test(readText(tree, path) ?? '');
  };
  return new Set(paths.filter(isSource));
}
