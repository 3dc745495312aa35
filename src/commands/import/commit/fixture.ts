import { stringify } from 'smol-toml';
import { FIXTURE_FILE, IMPORTED } from '../../../config/fixture.js';
import { applyLayer } from '../../../tree/layer.js';
import { nestTree, type Tree, treeOfTexts } from '../../../tree/tree.js';
import { detectTestCommand } from '../../../verify/runner/detect.js';
import { Drop } from './drop.js';
import type { Commit } from './history.js';

const PROMPT_FILE = 'prompt.md';
const LONGEST_SLUG = 40;
/** Who signed, reviewed or helped is no part of the task. */
const TRAILER = /^(?:[\w-]+-by|Change-Id|Reviewed-on): .*$\n?/gim;

/** A fixture before it is written. */
export interface Draft {
  commit: Commit;
  workspace: Tree;
  hidden: Tree;
  solution: Tree;
  verify: { command: string; protect?: string[] | undefined; optional?: string[] | undefined };
}

/** `3f2a91c0-fix-the-empty-range`, the same in every clone. */
export function fixtureName({ id, title }: Pick<Commit, 'id' | 'title'>): string {
  const words =
    title
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const slug = `${words.join('-')}-`.slice(0, LONGEST_SLUG + 1).replace(/-?[^-]*$/, '');
  return [id.slice(0, 8), slug].filter(Boolean).join('-');
}

export function promptOf({ message }: Pick<Commit, 'message'>): string {
  return message.replace(TRAILER, '').trim();
}

export function findTestCommand(workspace: Tree, hidden: Tree): string {
  const tree = applyLayer(workspace, hidden);
  const command = detectTestCommand(tree);
  if (command === undefined) {
    throw new Drop({ code: 'no_command', message: 'no test command was found', hint: 'Give one with --verify CMD.' });
  }
  // Such a project expects to be installed. Without this the tests would find no code, or the image's copy of it.
  const hasSourceFolder = !tree.has('src/__init__.py') && [...tree.keys()].some((path) => /^src\/.*\.py$/.test(path));
  return command.startsWith('python3 ') && hasSourceFolder ? `PYTHONPATH=src ${command}` : command;
}

export function fixtureTree({ commit, workspace, hidden, solution, verify }: Draft): Tree {
  const settings = `${IMPORTED} ${commit.id}.\n${stringify({ prompt_file: PROMPT_FILE, verify })}`;
  return new Map([
    ...treeOfTexts({ [FIXTURE_FILE]: `${settings.trimEnd()}\n`, [PROMPT_FILE]: `${promptOf(commit)}\n` }),
    ...nestTree('workspace', workspace),
    ...nestTree('hidden', hidden),
    ...nestTree('solution', solution),
  ]);
}
