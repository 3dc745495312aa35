import { join } from 'node:path';
import type { Parsed } from '../../../context/options.js';
import { findStore } from '../../../context/settings.js';
import { type Scope, withScope } from '../../../core/async/scope.js';
import { prepareStore } from '../../../evidence/store/paths.js';
import type { IMPORT_COMMIT } from '../../../options/commands/project.js';
import type { Note } from '../../../record/common.js';
import { Scratch } from '../../../tree/scratch.js';
import { lstatIfThere } from '../../../tree/walk.js';
import { writeTree } from '../../../tree/write.js';
import { check, type FixtureCheck } from '../../check/check.js';
import { openDestination, writeFixture } from '../destination.js';
import { draftFixture } from './draft.js';
import { Drop } from './drop.js';
import { type Draft, fixtureName, fixtureTree } from './fixture.js';
import { type Commit, History } from './history.js';

type Options = Parsed<typeof IMPORT_COMMIT>;
/** What `check` gets of them. */
type SharedOptions = Omit<Options, 'revs' | 'repo' | 'out' | 'verify' | 'hidden' | 'keepFaulty'>;

export interface ImportedCommit extends FixtureCheck {
  commit: string;
  title: string;
  /** The test command, as written to fixture.toml. So is `optional`. */
  command: string;
}

export interface DroppedCommit {
  commit: string;
  title: string;
  /** Whether it was asked for alone, and not only as part of a range. */
  named: boolean;
  reasons: Note[];
  /** The output of its tests, if they ran. */
  logs: string[];
}

export interface ImportCommitResult {
  imported: ImportedCommit[];
  dropped: DroppedCommit[];
}

type Checker = (draft: Draft, scratch: Scratch) => Promise<FixtureCheck>;

/** An import has no fixture.toml to edit yet, and no run to resume. */
function withImportHint(fault: Note): Note {
  const hint =
    'Name an image that has the runner with --image NAME --no-build --allow-stale, or another test command with --verify CMD.';
  return fault.code === 'runner_missing' ? { ...fault, hint } : fault;
}

function checkerFor(options: SharedOptions): Checker {
  let { build } = options;
  return async (draft, scratch) => {
    const folder = join(scratch.newFolder(), fixtureName(draft.commit));
    await writeTree(fixtureTree(draft), folder, { signal: options.signal });
    const { fixtures } = await check({ ...options, build, fixtures: [folder] });
    // One forced build serves all the commits.
    build &&= undefined;
    const checked = fixtures[0] as FixtureCheck;
    return { ...checked, faults: checked.faults.map(withImportHint) };
  };
}

/** Tests that are flaky or fail with the solution become optional. A second check shows that the rest still tell the two apart. */
async function checkDraft(
  draft: Draft,
  checkOne: (draft: Draft) => Promise<FixtureCheck>,
): Promise<{ draft: Draft; checked: FixtureCheck }> {
  const first = await checkOne(draft);
  const { optional } = first;
  if (optional.length === 0) return { draft, checked: first };
  const relaxed = { ...draft, verify: { ...draft.verify, optional } };
  const second = await checkOne(relaxed);
  if (second.sound) return { draft: relaxed, checked: { ...second, optional } };
  // The first faults are often the cause: a solution that does not compile makes every test optional.
  const further = second.faults
    .filter(({ message }) => !first.faults.some((fault) => fault.message === message))
    .map((fault) => ({ ...fault, message: `if the failing tests are optional, ${fault.message}` }));
  return { draft, checked: { ...first, faults: [...first.faults, ...further], optional: [] } };
}

interface ImportContext {
  history: History;
  options: Options & { hidden: string[] };
  checker: Checker;
}

async function importOne(scope: Scope, context: ImportContext, commit: Commit): Promise<ImportedCommit> {
  const { history, options, checker } = context;
  const { verify, hidden, signal } = options;
  const folder = join(options.out, fixtureName(commit));
  if (lstatIfThere(folder)) {
    throw new Drop({ code: 'exists', message: `${folder} is already there`, hint: 'Remove it to import it again.' });
  }
  const scratch = Scratch.open(findStore(options).scratch);
  scope.defer(() => scratch.close());
  const drafted = await draftFixture(history, commit, { verify, hidden, signal, newFolder: scratch.newFolder });
  const { draft, checked } = await checkDraft(drafted.draft, (one) => checker(one, scratch));
  if (!checked.sound && !options.keepFaulty) throw new Drop([...checked.faults, ...drafted.warnings], checked.logs);
  await writeFixture(fixtureTree(draft), folder, signal);
  const warnings = [...drafted.warnings, ...checked.warnings];
  return {
    commit: commit.id,
    title: commit.title,
    command: draft.verify.command,
    ...checked,
    fixture: folder,
    warnings,
  };
}

/** Makes a fixture of each commit, keeps those that are sound, and says why it dropped the others. */
export async function importCommit(given: Options): Promise<ImportCommitResult> {
  const { revs, repo = '.', out, verify, hidden = [], keepFaulty, ...shared } = given;
  const history = await History.open(repo, given.signal);
  const listed = await history.list(revs);
  prepareStore(findStore(given));
  const options = { ...given, verify: verify?.trim(), hidden, out: openDestination(out) };
  const context = { history, options, checker: checkerFor(shared) };

  const result: ImportCommitResult = { imported: [], dropped: [] };
  for (const [index, one] of listed.entries()) {
    const commit = await history.read(one);
    const { id, title, named } = commit;
    given.onProgress?.(`commit ${index + 1} of ${listed.length}: ${id.slice(0, 8)} ${title}`);
    try {
      result.imported.push(await withScope((scope) => importOne(scope, context, commit)));
    } catch (error) {
      if (!(error instanceof Drop)) throw error;
      result.dropped.push({ commit: id, title, named, reasons: error.reasons, logs: error.logs });
    }
  }
  return result;
}
