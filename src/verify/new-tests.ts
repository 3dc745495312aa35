import { readText } from '../workspace/content.js';
import type { Tree } from '../workspace/tree.js';
import type { Reach } from './command.js';
import { hasTestName, isCode, isForeign, isHook, isInTestFolder, isTestFile, nameOf } from './paths.js';

interface Work {
  fixture: Tree;
  solution: Tree | undefined;
  reach: Reach;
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
export function isAskedFor(path: string, { words }: Reach): boolean {
  const module = path.replace(/\.py$/, '').replaceAll('/', '.');
  return (
    hasTestName(path) &&
    (words.has(nameOf(path)) || (path.endsWith('.py') && !/^tests?$/.test(module) && words.has(module)))
  );
}

/** Every name on an import line of the fixture's tests and of the source that the subject edited. */
function importedNames({ fixture, result, edited }: Work): Set<string> {
  const sources = edited.filter((path) => !hasTestName(path)).map((path) => [result, path] as const);
  const tests = [...fixture.keys()].filter(isTestFile).map((path) => [fixture, path] as const);
  const lines = [...sources, ...tests]
    .filter(([, path]) => isCode(path) && !isForeign(path))
    .flatMap(([tree, path]) => readText(tree, path)?.match(/^.*\b(?:import|from|require)\b.*$/gm) ?? []);
  return new Set(lines.flatMap((line) => line.match(/[\w-]+/g) ?? []));
}

/** Of the added files: tests, and code among the tests. What only sounds like a test, and is imported, is source. */
export function newTestsAmong(added: string[], work: Work): string[] {
  let imported: Set<string> | undefined;
  const isImported = (path: string): boolean => {
    imported ??= importedNames(work);
    return !/^tests?$/.test(stemOf(path)) && imported.has(stemOf(path));
  };
  return added.filter((path) => {
    if (isHook(path)) return false;
    if (!isInTestFolder(path)) return hasTestName(path) && !isImported(path);
    if (hasTestName(path)) return true;
    return (isCode(path) || work.result.get(path)?.type === 'link') && !work.solution?.has(path);
  });
}
