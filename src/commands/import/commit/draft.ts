import { DogfoodError } from '../../../core/errors.js';
import type { Note } from '../../../record/common.js';
import { Drop } from './drop.js';
import { type CommitFiles, readCommitFiles } from './files.js';
import { type Draft, findTestCommand, promptOf } from './fixture.js';
import type { Commit, History } from './history.js';
import { splitCommit, splitPaths } from './split.js';

export interface DraftOptions {
  verify: string | undefined;
  /** The globs of `--hidden`. */
  hidden: string[];
  /** Makes an empty folder, which must last as long as the draft. */
  newFolder(): string;
  signal: AbortSignal | undefined;
}

function parentOf({ id, named, parents: [first, second] }: Commit): string {
  if (first === undefined) throw new Drop({ code: 'root_commit', message: 'it has no parent to start from' });
  if (second === undefined || named) return first;
  // A range also holds the commits that were merged, and one change should count once.
  const hint = `To import all that it merged as one task, name it alone: ${id.slice(0, 8)}.`;
  throw new Drop({ code: 'merge', message: 'it is a merge', hint });
}

async function filesOf(history: History, id: string, { newFolder, signal }: DraftOptions): Promise<CommitFiles> {
  try {
    return await readCommitFiles(history.repository, id, { scratch: newFolder(), signal });
  } catch (error) {
    if (!(error instanceof DogfoodError) || !['git_failed', 'bad_fixture'].includes(error.code)) throw error;
    const message = `the files of ${id.slice(0, 8)} cannot be copied: ${error.message.split('\n', 1)[0]}`;
    const hint = 'If the clone was made with --filter, import from a full one: dogfood never fetches.';
    throw new Drop({ code: 'unreadable', message, ...(error.code === 'git_failed' && { hint }) });
  }
}

/** Makes a fixture of a commit, or throws a `Drop`. It runs none of the repository's code. */
export async function draftFixture(
  history: History,
  commit: Commit,
  options: DraftOptions,
): Promise<{ draft: Draft; warnings: Note[] }> {
  const parent = parentOf(commit);
  const changes = await history.changes(parent, commit.id);
  if (!changes) {
    const hint = 'Import from a full clone. A shallow one becomes that with `git fetch --unshallow`.';
    throw new Drop({ code: 'no_parent', message: `the clone lacks its parent, ${parent.slice(0, 8)}`, hint });
  }
  // The names alone drop most commits of a range, before anything is checked out.
  if (!changes.submodules) splitPaths(changes.paths, options.hidden);
  if (promptOf(commit) === '') throw new Drop({ code: 'no_message', message: 'it has no message to use as a prompt' });

  const { tree: workspace, warnings } = await filesOf(history, parent, options);
  const { tree: result } = await filesOf(history, commit.id, options);
  const { hidden, solution } = splitCommit(workspace, result, options.hidden);
  const command = options.verify ?? findTestCommand(workspace, hidden);
  // What the user called source must not be taken for a test when the work is judged.
  const released = options.hidden.filter((glob) => glob.startsWith('!'));
  const verify = { command, protect: released.length > 0 ? released : undefined };
  return { draft: { commit, workspace, hidden, solution, verify }, warnings };
}
