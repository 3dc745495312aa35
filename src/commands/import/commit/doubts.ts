// Finds the changed files whose names do not tell whether they are of the tests or of the source. It runs nothing.
import { EMPTY_TREE, parentOf, type Tree } from '../../../tree/tree.js';
import { declaresTests } from '../../../verify/baseline/test-files.js';
import { matching } from '../../../verify/restore/globs.js';
import { hasTestName, isInTestFolder, isRunnerConfig, isTestFile, nameOf } from '../../../verify/restore/paths.js';
import { sourceAmong } from '../../../verify/restore/source-in-test-folders.js';
import { findReferences } from '../../../verify/runner/command.js';
import { type Split, splitOf } from './split.js';
import { escapeRegExp, isProgram, stemOf, textIn, wholeName, withoutExtension } from './texts.js';

/** Each costs some runs of the tests. Past this many, the files of one folder are tried together. */
const MOST_TRIED_ALONE = 6;
const FOR_TESTS =
  /(?:^|[/._-])(?:fixtures?|golden|expected|snapshots?)(?:[._-]+|\/)|(?:^|\/)(?:__\w+__|specs?|test[-_]?(?!ing)\w+)\/|\.(?:snap|golden|expected)$/i;
/** Code with such a name is as often a part of the product. */
const MAYBE_FOR_TESTS =
  /(?:^|\/)(?:fixtures?|__\w+__|specs?|support|helpers?|test[-_]?(?!ing)\w+)\/|(?:^|\/)test[-_]?(?:util|helper)\w*\.\w+$/i;
/** No test reads these without naming them: what lies at the top, in a dot folder or among the documents, and prose. */
const BESIDE_THE_TESTS = /^[^/]+$|^\.|(?:^|\/)docs?\/|\.(?:md|rst)$/;

/** Files that go to one side together. */
export interface Doubt {
  paths: string[];
  /** Finds the places at which another file names them. */
  mention: RegExp;
  /** The source files that have such a place. Only trying shows whether they mean these files. */
  inSource: string[];
  /** Whether they are data whose name or place says that they are for tests. A test may then pass by them alone. */
  isTestData: boolean;
}

export interface Doubts {
  /** Named like tests, but with no test in them. */
  amongTests: Doubt[];
  /** Named like source, but the tests may be all that reads them. */
  amongSource: Doubt[];
  /** Data that no test names. One may still find it, as by a setting or a search. */
  unnamed: Doubt[];
}

interface Change {
  workspace: Tree;
  result: Tree;
  split: Split;
}

/** Whether a file could be for the tests though no test has changed, as a new case for a table of them. */
export function looksLikeTestData(path: string): boolean {
  return FOR_TESTS.test(path);
}

/** A part of a path in quotes, as in "fixtures" or '../fixtures/a.json'. */
function quotedPart(name: string): string {
  return `(?<=["'\`/])${escapeRegExp(name)}(?=["'\`/])`;
}

/** The nearest first. */
function foldersAbove(path: string): string[] {
  const folder = parentOf(path);
  return folder ? [folder, ...foldersAbove(folder)] : [];
}

/** Data is named by its file, its folder or one further up that holds no source, and code also as a module. */
function mentionOf(tree: Tree, path: string, withSource: Set<string>): string[] {
  const folders = foldersAbove(path).filter((folder, height) => height === 0 || !withSource.has(folder));
  const module = withoutExtension(path).split('/').slice(-2).map(escapeRegExp).join('(?:[./]|::| import )');
  const asModule = isProgram(tree, path) ? [String.raw`(?<![\w$])${module}(?![\w$])`] : [];
  const isDistinct = hasTestName(path) && !/^tests?$/.test(stemOf(path));
  return [
    wholeName(nameOf(path)),
    ...asModule,
    ...(isDistinct ? [wholeName(stemOf(path))] : []),
    ...(isTestFile(path) ? [] : folders.map(nameOf).map(quotedPart)),
  ];
}

function inGroups(paths: string[]): string[][] {
  if (paths.length <= MOST_TRIED_ALONE) return paths.map((path) => [path]);
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const folder = /^.*?(?:fixtures?|golden|snapshots?)_*\//i.exec(path)?.[0] ?? parentOf(path);
    groups.set(folder, [...(groups.get(folder) ?? []), path]);
  }
  return [...groups.values()];
}

/** The verifier takes the code in a folder such as django/test/ for source, so hiding it would overwrite the subject's fix. */
export function withSourceInTestFolders({ workspace, result, split }: Change, globs: string[]): Split {
  const tree = new Map([...workspace, ...result]);
  const layout = { tree, hidden: EMPTY_TREE, solution: undefined, references: findReferences('', tree) };
  const source = sourceAmong(unpinned(split.tests, globs), layout);
  const tests = new Set(split.tests);
  return splitOf([...split.tests, ...split.source], (path) => tests.has(path) && !source.has(path));
}

/** What `--hidden` names is in no doubt. */
function unpinned(paths: string[], globs: string[]): string[] {
  const plain = globs.map((glob) => glob.replace(/^!/, ''));
  const pinned = new Set(matching(paths, plain));
  return paths.filter((path) => !pinned.has(path) && !isRunnerConfig(path));
}

export function findDoubts({ workspace, result, split }: Change, globs: string[]): Doubts {
  // It also has the files that the commit deletes.
  const tree = new Map([...workspace, ...result]);
  const programs = [...result.keys()].filter((path) => result.get(path)?.type === 'file' && isProgram(result, path));
  const hidden = new Set(split.tests);
  const sides = splitOf(programs, (path) => hidden.has(path) || isTestFile(path) || isRunnerConfig(path));
  const namedBy = (files: string[], mention: RegExp): string[] =>
    files.filter((path) => mention.test(textIn(result, path)));
  const withSource = new Set(sides.source.flatMap(foldersAbove));
  const mentionFor = (paths: string[]): RegExp =>
    new RegExp([...new Set(paths.flatMap((path) => mentionOf(tree, path, withSource)))].join('|'));
  const sourceFolders = new Set(sides.source.map(parentOf));

  function doubtOf(paths: string[]): Doubt {
    const mention = mentionFor(paths);
    const others = sides.source.filter((path) => !paths.includes(path));
    const isNewData = (path: string): boolean =>
      !workspace.has(path) && !isProgram(tree, path) && !sourceFolders.has(parentOf(path));
    const isFixture = (path: string): boolean => looksLikeTestData(isProgram(tree, path) ? `${parentOf(path)}/` : path);
    return {
      paths,
      mention,
      inSource: namedBy(others, mention),
      isTestData: paths.every((path) => isFixture(path) || isNewData(path)),
    };
  }

  const testTexts = sides.tests.map((path) => textIn(result, path)).join('\n');
  const isNamedByTests = (path: string): boolean => mentionFor([path]).test(testTexts);
  const mayBeSource = (path: string): boolean =>
    isProgram(tree, path) && !declaresTests(tree, path) && !path.endsWith('_test.go') && !isInTestFolder(path);
  const mayBeOfTests = (path: string): boolean =>
    isProgram(tree, path) ? MAYBE_FOR_TESTS.test(path) : looksLikeTestData(path) || isNamedByTests(path);
  const source = unpinned(split.source, globs).filter((path) => !isTestFile(path));
  const { tests: likely, source: rest } = splitOf(source, mayBeOfTests);
  const unnamed = rest.filter((path) => !isProgram(tree, path) && !BESIDE_THE_TESTS.test(path));
  return {
    amongTests: inGroups(unpinned(split.tests, globs).filter(mayBeSource)).map(doubtOf),
    amongSource: inGroups(likely).map(doubtOf),
    unnamed: inGroups(unnamed).map(doubtOf),
  };
}
