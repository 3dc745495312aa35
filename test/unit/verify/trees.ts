import { type Entry, fileEntry, filterTree, overlay, type Tree, treeOf } from '../../../src/tree/tree.js';

/** Texts by path. A text that starts with `#!` is executable, and null stands for no file. */
export type Files = Record<string, string | Entry | null>;

export function tree(files: Files): Tree {
  const entryOf = (file: string | Entry): Entry =>
    typeof file === 'string' ? fileEntry(file, file.startsWith('#!') ? 0o755 : 0o644) : file;
  return treeOf(
    Object.entries(files).flatMap(([path, file]) => (file === null ? [] : [[path, entryOf(file)] as const])),
  );
}

export function edit(original: Tree, edits: Files): Tree {
  return filterTree(overlay(original, tree(edits)), (path) => edits[path] !== null);
}

export const lines = (...all: string[]): string => `${all.join('\n')}\n`;
