import { posix } from 'node:path';
import { KIB } from '../../core/text/units.js';
import { readText } from '../../tree/content.js';
import type { Tree } from '../../tree/tree.js';
import { nameOf } from '../restore/paths.js';
import { runnersStartedBy } from './started.js';

/** What a test command leads to, through package scripts, make rules and shell scripts. */
export interface CommandReferences {
  /** Every word on the way: programs, arguments, names of scripts and rules. */
  words: Set<string>;
  /** The fixture's files among those words. */
  files: Set<string>;
  /** The runners with a hook that a line on the way starts. */
  runners: Set<string>;
  /** How often they are started in all. */
  starts: number;
}

const LONGEST_SCRIPT = 256 * KIB;
/** Each folder and each target of a rule multiplies the work, and the script may be a stranger's. */
const MOST_NAMES = 16;
const RUNS_BY_NAME = /\b(?:npm|yarn|pnpm|make)\b/;
export const MAKEFILES: readonly string[] = ['GNUmakefile', 'makefile', 'Makefile'];

export function parseObject(text: string | undefined): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text ?? '');
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

export function scriptsOf(manifest: string | undefined): Record<string, string> {
  const entries = Object.entries(parseObject(manifest)?.scripts ?? {});
  return Object.fromEntries(entries.filter(([, line]) => typeof line === 'string'));
}

/** Cuts a Makefile before each line that is not part of a recipe. */
export function makeBlocks(makefile: string): { targets: string[]; text: string }[] {
  return makefile.split(/^(?=[^\t\r\n#])/m).map((text) => {
    const [, targets] = /^([^:=\n]+):(?!:?=)/.exec(text) ?? [];
    return { targets: targets?.trim().split(/\s+/) ?? [], text };
  });
}

export function shellScriptAt(tree: Tree, path: string): string | undefined {
  const entry = tree.get(path);
  const text = entry?.type === 'file' && entry.size <= LONGEST_SCRIPT ? readText(tree, path) : undefined;
  return path.endsWith('.sh') || /^#!.*sh\b/.test(text ?? '') ? text : undefined;
}

/** The shell lines that a name stands for in a folder: package scripts and make rules. */
function linesByName(tree: Tree, folder: string): Map<string, string> {
  const scripts = Object.entries(scriptsOf(readText(tree, posix.join(folder, 'package.json'))));
  const rules = MAKEFILES.flatMap((name) => makeBlocks(readText(tree, posix.join(folder, name)) ?? ''));
  const lines = new Map<string, string>();
  const add = (name: string, line: string): unknown => lines.set(name, `${lines.get(name) ?? ''}\n${line}`);
  for (const [name, line] of scripts) add(name.replace(/^(pre|post)(?=test)/, ''), line);
  for (const { targets, text } of rules) for (const name of targets.slice(0, MOST_NAMES)) add(name, text);
  return lines;
}

/** The workspace may be at any path, so an absolute one stands for its longest ending that the tree has. */
function pathIn(tree: Tree, word: string): string {
  if (!word.startsWith('/') || /^\/(?:usr\/(?:local\/)?)?s?bin\//.test(word)) return word;
  const parts = word.split('/', MOST_NAMES);
  return parts.map((_, index) => parts.slice(index + 2).join('/')).find((path) => tree.has(path)) ?? word;
}

/** Reads words, not shell grammar, so it may find more than runs. No pass rests on it: hooks report what ran. */
export function findReferences(command: string, tree: Tree): CommandReferences {
  const references: CommandReferences = { words: new Set(), files: new Set(), runners: new Set(), starts: 0 };
  const folders = new Map([['.', linesByName(tree, '.')]]);
  const lines = new Set([command]);
  // `dotnet test` has the name of a package script among its words, and does not run it.
  const onlyMentioned = new Set<string>();
  const follow = (text: string | undefined, runs: boolean): void => {
    if (!text || lines.has(text)) return;
    lines.add(text);
    if (!runs) onlyMentioned.add(text);
  };
  for (const line of lines) {
    const runs = !onlyMentioned.has(line);
    const runsNames = runs && RUNS_BY_NAME.test(line);
    for (const runner of runs ? runnersStartedBy(line) : []) {
      references.runners.add(runner);
      references.starts++;
    }
    for (const word of new Set(line.match(/[^\s;&|()<>'"`=]+/g))) {
      references.words.add(nameOf(word.replace(/^@/, '')));
      for (const [folder, named] of folders) {
        const path = posix.join(folder, pathIn(tree, word.replace(/^@/, ''))).replace(/\/$/, '');
        const type = tree.get(path)?.type;
        if (type === 'dir' && !folders.has(path) && folders.size < MOST_NAMES)
          folders.set(path, linesByName(tree, path));
        if (type === 'file' && !references.files.has(path)) {
          references.files.add(path);
          follow(shellScriptAt(tree, path), runs);
        }
        follow(named.get(word), runsNames);
      }
    }
  }
  return references;
}
