// The subject may edit the fixture's tests. They are put back, and the edit counts against it only if they then fail.
import { MIB } from '../../core/text/units.js';
import { readContent, readText } from '../../tree/content.js';
import type { Entry, Tree } from '../../tree/tree.js';
import { hasTestName, isCode, isTestFile } from './paths.js';
import { hasGlobs } from './protection.js';

const LARGEST_TEXT = 64 * MIB;
/** The runners of JavaScript and Rust load every file of a test folder, whatever its name. */
const DEFINES_TESTS = /^[ \t]*(?:(?:describe|suite|it|test)(?:\.\w+)*\(\s*['"`]|#\[test\])/m;

/** Whether a file is a test by its own name or by the tests in it, wherever it lies. */
export function holdsTests(tree: Tree, path: string): boolean {
  return hasTestName(path) || (isCode(path) && DEFINES_TESTS.test(readText(tree, path) ?? ''));
}

/** Once `protect` says where the tests are, a folder's name no longer makes a file one. */
export function isTest(tree: Tree, path: string, protect: string[] | undefined): boolean {
  if (!isTestFile(path)) return false;
  return !hasGlobs(protect) || holdsTests(tree, path);
}

function linesOf(entry: Entry | undefined): string[] | undefined {
  if (entry?.type !== 'file' || entry.size > LARGEST_TEXT) return undefined;
  // Latin-1 keeps different bytes different, whatever the encoding.
  const lines = readContent(entry).toString('latin1').split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** Whether all the old lines are still there, in their order. */
export function onlyAddsLines(before: Entry | undefined, after: Entry | undefined): boolean {
  const [was, now] = [linesOf(before), linesOf(after)];
  if (!was || !now) return false;
  let found = 0;
  for (const line of now) if (line === was[found]) found++;
  return found === was.length;
}
