import { TimeSlice } from '../../core/async/timing.js';
import { readContent } from '../../tree/content.js';
import { type Entry, type FileEntry, fileEntry, type Tree, treeOf } from '../../tree/tree.js';
import { bytesOf, findLoaderField, overwriteLoaderField } from './elf.js';
import { loaderSettings, movedLoader } from './libraries.js';
import { MOUNT, SubjectPaths } from './paths.js';
import { movePathsIn, moveScript, PYTHON_SETTINGS } from './scripts.js';

/** Changes with whatever changes the result, so that older copies are not used. */
export const RELOCATION_VERSION = 1;

/** Whoever the sandbox runs as may use each file, and none of them is set-id. */
function openMode(mode: number, isFolder: boolean): number {
  return isFolder || mode & 0o111 ? 0o755 : 0o644;
}

function edited(entry: FileEntry, edit: (text: string) => string): FileEntry {
  return { ...entry, ...fileEntry(Buffer.from(edit(readContent(entry).toString('latin1')), 'latin1'), entry.mode) };
}

/** Copies of the image's loaders, under paths so short that they fit where a program names the original. */
class Loaders {
  readonly copies = new Map<string, [string, Entry]>();
  readonly #paths: SubjectPaths;

  constructor(paths: SubjectPaths) {
    this.#paths = paths;
  }

  /** Makes a program name the copy. One whose loader is missing could not run in its own image either. */
  adopt(program: FileEntry): void {
    const field = findLoaderField(program);
    const loader = field && this.#paths.entryAt(field.path);
    if (!field || loader?.type !== 'file') return;
    const copy = this.copies.get(field.path) ?? [`ld/${this.copies.size}`, movedLoader(loader)];
    this.copies.set(field.path, copy);
    const path = `${MOUNT}/${copy[0]}`;
    if (path.length < field.size) overwriteLoaderField(program, field, path);
  }
}

function moveEntry(path: string, entry: Entry, paths: SubjectPaths, loaders: Loaders): Entry {
  if (entry.type === 'link') return { ...entry, target: entry.target.replace(/^\/(?!dev\/|proc\/)/, `${MOUNT}/`) };
  const opened = { ...entry, mode: openMode(entry.mode, entry.type === 'dir') };
  if (opened.type !== 'file') return opened;
  if (PYTHON_SETTINGS.test(path)) return edited(opened, (text) => movePathsIn(text, paths));
  if (!(opened.mode & 0o111)) return opened;
  if (bytesOf(opened, 0, 2).toString() === '#!') return edited(opened, (text) => moveScript(text, paths));
  loaders.adopt(opened);
  return opened;
}

/** As a variable, PYTHONPATH would reach the environment's Python too. As a file, it reaches only the subject's. */
function pythonPathFiles(paths: SubjectPaths, pythonPath: string | undefined): [string, Entry][] {
  if (!pythonPath) return [];
  const file = fileEntry(`${paths.moveValue(pythonPath).replaceAll(':', '\n')}\n`);
  const isForPackages = ([path, { type }]: [string, Entry]): boolean =>
    type === 'dir' && /\/(site|dist)-packages$/.test(path);
  return [...paths.tree].filter(isForPackages).map(([path]) => [`${path}/dogfood.pth`, file]);
}

/** The files of an image, changed so that they run from `MOUNT` inside any other. `env` is that image's ENV. */
export async function relocate(tree: Tree, env: Record<string, string>, signal?: AbortSignal): Promise<Tree> {
  const paths = new SubjectPaths(tree, env.PATH);
  const loaders = new Loaders(paths);
  const slice = new TimeSlice(signal);
  const moved: [string, Entry][] = [];
  for (const [path, entry] of tree) {
    moved.push([path, moveEntry(path, entry, paths, loaders)]);
    if (slice.expired) await slice.yield();
  }
  const added = [...loaderSettings(paths, env.LD_LIBRARY_PATH), ...pythonPathFiles(paths, env.PYTHONPATH)];
  return treeOf([...moved, ...loaders.copies.values(), ...added]);
}
