// A layer is a fixture's hidden/ or solution/: files to lay over a workspace, and markers for those to delete from it.
import { type Entry, fileEntry, filterTree, overlay, parentOf, type Tree, treeOf } from './tree.js';

/** `old.py.dogfood-delete` deletes `old.py`. Being a file, a marker is stored and digested with the rest of its layer. */
export const DELETION_SUFFIX = '.dogfood-delete';

function isMarker(path: string): boolean {
  return path.endsWith(DELETION_SUFFIX);
}

function foldersAbove(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let at = parentOf(path); at !== '' && !folders.has(at); at = parentOf(at)) folders.add(at);
  }
  return folders;
}

/** As in git, a folder goes with the last thing that it held. */
function without(tree: Tree, paths: Set<string>): Tree {
  const affected = foldersAbove(paths);
  const rest = filterTree(tree, (path) => !paths.has(path));
  const isEmptied = (path: string): boolean => affected.has(path) && rest.get(path)?.type === 'dir';
  const needed = foldersAbove([...rest.keys()].filter((path) => !isEmptied(path)));
  return filterTree(rest, (path) => !isEmptied(path) || needed.has(path));
}

/** Deletes what the layer marks, and then lays its other files over the rest. */
export function applyLayer(base: Tree, layer: Tree): Tree {
  const markers = [...layer.keys()].filter(isMarker);
  if (markers.length === 0) return overlay(base, layer);
  const deleted = markers.map((marker) => marker.slice(0, -DELETION_SUFFIX.length));
  return overlay(without(base, new Set(deleted)), without(layer, new Set(markers)));
}

/** Whether the layer deletes a path, or a folder above it. */
export function layerDeletes(layer: Tree, path: string): boolean {
  return path !== '' && (layer.has(path + DELETION_SUFFIX) || layerDeletes(layer, parentOf(path)));
}

/** The layer that gives some paths the files and links that they have in `target`, and deletes those that have none. */
export function layerOf(target: Tree, paths: string[]): Tree {
  const isFile = (entry: Entry | undefined): entry is Entry => entry !== undefined && entry.type !== 'dir';
  const entries = paths.flatMap((path): [string, Entry][] => {
    const entry = target.get(path);
    if (isFile(entry)) return [[path, entry]];
    // What a folder replaces, or a file in the place of its folder, goes without a marker.
    const isReplaced = entry !== undefined || [...foldersAbove([path])].some((folder) => isFile(target.get(folder)));
    return isReplaced ? [] : [[path + DELETION_SUFFIX, fileEntry('')]];
  });
  return treeOf(entries);
}
