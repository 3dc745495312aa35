// A task's own script runs whatever the subject left, such as a conftest.py that marks every test as passed.
import type { Grader } from '../../record/run/grader.js';
import type { TestSettings } from '../../record/run/tests.js';
import { readText } from '../../tree/content.js';
import { EMPTY_TREE, overlay, type Tree } from '../../tree/tree.js';
import { nameOf } from '../restore/paths.js';
import { type RestoredWorkspace, type TestTrees, WorkspaceRestorer, withFolders } from '../restore/restorer.js';
import { filesFor } from './layout.js';

const PATCHED_FILE = /^(?:---|\+\+\+) [ab]\/(.+)$/gm;

export interface ScriptTask {
  grader: Grader;
  settings: TestSettings;
  trees: TestTrees;
  round: number;
}

function textOf(part: 'tests' | 'solution', { grader, trees, round }: ScriptTask): string {
  const files = filesFor(part, grader, trees, round);
  return [...files.keys()].map((path) => readText(files, path) ?? '').join('\n');
}

/** Treats the task as any other fixture, whose test command is its script. `released` are the subject's to change. */
function restore(task: ScriptTask, original: Tree, result: Tree, released: string[]): Promise<RestoredWorkspace> {
  const { grader, settings, trees, round } = task;
  const command = readText(filesFor('tests', grader, trees, round), 'test.sh') ?? '';
  const protect = [...(settings.protect ?? []), ...released.map((path) => `!${path}`)];
  const bare = { original, hidden: EMPTY_TREE, solution: undefined };
  return new WorkspaceRestorer(bare, { ...settings, command, protect }).restore(result, () => true);
}

/** A SWE-bench row is always solved in the source, so its tests and their settings are put back, unless its patch edits them. */
export function restoreRow(task: ScriptTask, result: Tree): Promise<RestoredWorkspace> {
  const patched = [...textOf('solution', task).matchAll(PATCHED_FILE)].map(([, path = '']) => path);
  return restore(task, task.trees.original, result, patched);
}

/** The untouched workspace with only the subject's changes to the test runner, apart from files that the task names. */
export async function withRunnerChanges(
  task: ScriptTask,
  untouched: Tree,
  result: Tree,
): Promise<{ workspace: Tree; paths: string[] }> {
  const { runnerFiles } = await restore(task, untouched, result, []);
  const named = runnerFiles.length > 0 ? textOf('tests', task) + textOf('solution', task) : '';
  const paths = runnerFiles.filter((path) => result.has(path) && !named.includes(nameOf(path)));
  return { workspace: overlay(untouched, withFolders(result, new Set(paths))), paths };
}

/** Of the programs that root changed, those that the solution neither installs nor edits. Without one, any may be the task. */
export function unaskedPrograms(task: ScriptTask, programs: string[]): string[] {
  const lines = programs.length > 0 ? textOf('solution', task).split('\n') : [];
  const code = lines.filter((line) => line.trim() !== '' && !line.startsWith('#'));
  const isAsked = (name: string): boolean =>
    code.some((line) => line.includes(`/${name}`) || (line.includes('install') && line.includes(name)));
  return code.length > 0 ? programs.filter((path) => !isAsked(nameOf(path))) : [];
}
