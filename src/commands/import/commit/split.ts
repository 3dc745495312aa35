import { nameToBytes } from '../../../core/disk/names.js';
import { listSome } from '../../../core/text/format.js';
import { DELETION_SUFFIX, layerOf } from '../../../tree/layer.js';
import { changesBetween, type Tree } from '../../../tree/tree.js';
import { matching } from '../../../verify/restore/globs.js';
import { isRunnerConfig, isTestFile, nameOf } from '../../../verify/restore/paths.js';
import { unreleased } from '../../../verify/restore/protection.js';
import { Drop } from './drop.js';

const LONGEST_NAME = 255;

/** Sorts changed paths into the tests and the rest, and drops a commit that lacks either. `globs` is `--hidden`. */
export function splitPaths(paths: string[], globs: string[]): { tests: string[]; rest: string[] } {
  const wanted = globs.filter((glob) => !glob.startsWith('!'));
  const added = new Set(matching(paths, wanted));
  // A runner's own files go with the tests, since the verifier would not take them from the subject.
  const likely = paths.filter((path) => added.has(path) || isTestFile(path) || isRunnerConfig(path));
  const tests = new Set(unreleased(likely, globs));
  const rest = paths.filter((path) => !tests.has(path));
  if (tests.size === 0) {
    const hint = 'If some of its files are tests, name them with --hidden GLOB.';
    throw new Drop({ code: 'no_tests', message: 'it changes no tests', hint });
  }
  if (rest.length === 0) {
    const hint = "If some of its files are source, name them with --hidden '!GLOB'.";
    throw new Drop({ code: 'only_tests', message: 'it changes nothing but tests', hint });
  }
  return { tests: [...tests], rest };
}

function refuseUnmarkable(paths: string[], deleted: string[]): void {
  const tooLong = deleted.filter((path) => nameToBytes(nameOf(path) + DELETION_SUFFIX).length > LONGEST_NAME);
  const markers = paths.filter((path) => `${path}/`.includes(`${DELETION_SUFFIX}/`));
  if (tooLong.length + markers.length === 0) return;
  const message = `a fixture cannot express its change to ${listSome([...markers, ...tooLong])}`;
  const hint = `A name must not end in ${DELETION_SUFFIX}, and a deleted one must have room for that ending.`;
  throw new Drop({ code: 'bad_name', message, hint });
}

/** The two layers that turn the parent into the commit. A rename is a deletion and an addition. */
export function splitCommit(before: Tree, after: Tree, globs: string[]): { hidden: Tree; solution: Tree } {
  const { added, modified, deleted } = changesBetween(before, after);
  const paths = [...added, ...modified, ...deleted];
  const { tests, rest } = splitPaths(paths, globs);
  refuseUnmarkable(paths, deleted);
  return { hidden: layerOf(after, tests), solution: layerOf(after, rest) };
}
