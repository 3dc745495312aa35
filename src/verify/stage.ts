import type { TestSettings } from '../record/tests.js';
import { readText } from '../workspace/content.js';
import { type Entry, fileEntry, filterTree, overlay, parentOf, sameEntry, type Tree } from '../workspace/tree.js';
import { type Reach, reachOf } from './command.js';
import { hasTestName, isCache, isCode, isForeign, isHook, isInTestFolder, isTestFile, nameOf } from './paths.js';
import { editedPaths, underGlobs, unreleased } from './protection.js';
import { isImpostor, isInstalledRunner, isTestScript, setupFilesOf } from './runner-files.js';
import { menderOf } from './shared-files.js';

export interface TestTrees {
  original: Tree;
  hidden: Tree;
  solution: Tree | undefined;
}

/** A workspace made ready for the tests. */
export interface Staged {
  tree: Tree;
  /** Hooks, settings and runners that are as the fixture had them, not as the subject left them. */
  hooks: string[];
  /** Tests that the subject added, which are left out. */
  newTests: string[];
  /** The subject's new Python files: they can be imported, but are not searched for tests. */
  newModules: string[];
}

/** Builds what the tests run on: the subject's work, with all that judges it as the fixture had it. */
export class Stage {
  readonly reach: Reach;
  /** The fixture with its hidden files. */
  readonly fixture: Tree;
  readonly #trees: TestTrees;
  readonly #settings: TestSettings;

  constructor(trees: TestTrees, settings: TestSettings) {
    this.#trees = trees;
    this.#settings = settings;
    this.fixture = overlay(trees.original, trees.hidden);
    this.reach = reachOf(settings.command, this.fixture);
  }

  /** `runnerWorks` says whether the fixture needs nothing installed. It may have to wait, so it is asked last. */
  async prepare(result: Tree, runnerWorks: () => boolean | Promise<boolean>): Promise<Staged> {
    const { original, hidden } = this.#trees;
    const edited = unreleased(editedPaths(original, result), this.#settings.protect);
    const added = edited.filter((path) => !original.has(path));
    const runners = edited.filter((path) => isInstalledRunner(path, this.reach));
    // A runner that was deleted stays deleted: that is the subject's failure.
    const replaced = runners.some((path) => result.has(path)) && (await runnerWorks()) ? runners : [];
    const hooks = [...this.#hooks(edited, result), ...replaced.filter((path) => result.has(path))];
    const shipsTests = this.#shipsTests();
    const newTests = shipsTests ? this.#newTests(added, edited, result).filter((path) => !isHook(path)) : [];
    const tests = edited.filter((path) => original.has(path) && isTestFile(path));
    const reverted = new Set([...hooks, ...newTests, ...tests, ...underGlobs(edited, this.#settings.protect)]);
    const mended = await this.#mend(
      edited.filter((path) => !reverted.has(path)),
      result,
    );

    const stale = (path: string, entry: Entry): boolean =>
      isCache(path) && (path.includes('__pycache__') || !sameEntry(original.get(path), entry));
    const kept = filterTree(result, (path, entry) => !reverted.has(path) && !stale(path, entry));
    const tree = new Map(overlay(overlay(kept, withFolders(original, reverted)), hidden));
    for (const [path, entry] of mended) if (tree.has(path) && !hidden.has(path)) tree.set(path, entry);
    if (this.#settings.report) tree.delete(this.#settings.report);
    const isNewModule = (path: string): boolean => /\.(py|so)$/.test(path) && !isForeign(path) && !hidden.has(path);
    return {
      tree: this.#settings.report ? filterTree(tree, () => true) : tree,
      hooks: [...new Set([...hooks, ...mended.keys()])].sort(),
      newTests: newTests.sort(),
      newModules: shipsTests ? added.filter(isNewModule) : [],
    };
  }

  #shipsTests(): boolean {
    for (const [path, { type }] of this.fixture) if (type === 'file' && isTestFile(path) && isCode(path)) return true;
    return false;
  }

  #hooks(edited: string[], result: Tree): string[] {
    const { original } = this.#trees;
    const setup = edited.some((path) => /\.[cm]?[jt]sx?$/.test(path)) ? setupFilesOf(this.fixture) : new Set();
    return edited.filter((path) => {
      if (isHook(path)) return true;
      if (!original.has(path)) return isImpostor(path, original, result);
      if (setup.has(path) || setup.has(path.replace(/\.\w+$/, ''))) return true;
      return result.has(path) && isTestScript(path, original, this.reach) && !this.#trees.solution?.has(path);
    });
  }

  /** New tests, and new code among the tests. What only sounds like a test, and is in use, is source. */
  #newTests(added: string[], edited: string[], result: Tree): string[] {
    let users: string | undefined;
    const isUsed = (path: string): boolean => {
      users ??= [...edited.filter((one) => !hasTestName(one)), ...[...this.fixture.keys()].filter(isTestFile)]
        .filter((one) => isCode(one) && !isForeign(one))
        .flatMap((one) => readText(result, one)?.match(/^.*\b(?:import|from|require)\b.*$/gm) ?? [])
        .join('\n');
      const stem = nameOf(path).replace(/\.\w+$/, '');
      return !/^tests?$/.test(stem) && users.includes(stem);
    };
    return added.filter((path) => {
      if (!isInTestFolder(path)) return hasTestName(path) && !isUsed(path);
      if (hasTestName(path)) return true;
      return (isCode(path) || result.get(path)?.type === 'link') && !this.#trees.solution?.has(path);
    });
  }

  async #mend(edited: string[], result: Tree): Promise<Map<string, Entry>> {
    const mended = new Map<string, Entry>();
    for (const path of edited) {
      const mender = isForeign(path) ? undefined : menderOf(path);
      if (!mender || !result.has(path)) continue;
      const [was, now] = [readText(this.#trees.original, path), readText(result, path)];
      // A link could lead to any settings at all.
      const text = now === undefined ? (was ?? '') : await mender(was ?? '', now, this.reach);
      if (text !== now) mended.set(path, fileEntry(text));
    }
    return mended;
  }
}

/** The given paths of a tree, with the folders above them. */
function withFolders(tree: Tree, paths: Set<string>): Tree {
  const wanted = new Set<string>();
  for (const path of paths) {
    if (tree.has(path)) for (let at = path; at !== '' && !wanted.has(at); at = parentOf(at)) wanted.add(at);
  }
  return wanted.size === 0 ? new Map() : filterTree(tree, (path) => wanted.has(path));
}
