import { readText } from '../../tree/content.js';
import type { Tree } from '../../tree/tree.js';
import type { CommandReferences } from '../runner/command.js';
import { hasTestName, isCode, isForeign, isInTestFolder, isRunnerConfig, isTestFile, nameOf } from './paths.js';

interface Submission {
  fixture: Tree;
  solution: Tree | undefined;
  references: CommandReferences;
  result: Tree;
  edited: string[];
}

export function shipsTests(fixture: Tree): boolean {
  for (const [path, { type }] of fixture) if (type === 'file' && isTestFile(path) && isCode(path)) return true;
  return false;
}

function stemOf(path: string): string {
  return nameOf(path).replace(/\.\w+$/, '');
}

/** Whether the command asks for a file by its name or its module's, so that writing it is the task. */
export function isAskedFor(path: string, { words }: CommandReferences): boolean {
  const module = path.replace(/\.py$/, '').replaceAll('/', '.');
  return (
    hasTestName(path) &&
    (words.has(nameOf(path)) || (path.endsWith('.py') && !/^tests?$/.test(module) && words.has(module)))
  );
}

/** The words that could name a test-like module, in the fixture's tests and in the source that the subject edited. */
function wordsInUse({ fixture, result, edited }: Submission): Set<string> {
  const sources = edited.filter((path) => !hasTestName(path)).map((path) => [result, path] as const);
  const tests = [...fixture.keys()].filter(isTestFile).map((path) => [fixture, path] as const);
  const words = new Set<string>();
  for (const [tree, path] of [...sources, ...tests]) {
    if (!isCode(path) || isForeign(path)) continue;
    for (const [word] of (readText(tree, path) ?? '').matchAll(/[\w-]+/g)) if (word.includes('test')) words.add(word);
  }
  return words;
}

/** Of the added files: tests, and code among the tests. A module such as `ab_test.py` that is in use is source. */
export function newTestsAmong(added: string[], submission: Submission): string[] {
  let words: Set<string> | undefined;
  const isInUse = (path: string): boolean => {
    if (path.endsWith('.go') || /^tests?$/.test(stemOf(path))) return false;
    words ??= wordsInUse(submission);
    return words.has(stemOf(path));
  };
  return added.filter((path) => {
    if (isRunnerConfig(path)) return false;
    if (!isInTestFolder(path)) return hasTestName(path) && !isInUse(path);
    if (hasTestName(path)) return true;
    return (isCode(path) || submission.result.get(path)?.type === 'link') && !submission.solution?.has(path);
  });
}
