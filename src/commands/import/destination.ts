import { renameSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { dir } from 'tmp-promise';
import { makeFolders, UNFINISHED } from '../../core/disk/files.js';
import { messageOf, usageError } from '../../core/errors.js';
import { removeTree } from '../../tree/remove.js';
import type { Tree } from '../../tree/tree.js';
import { writeTree } from '../../tree/write.js';

/** Makes the folder that `--out` names, and returns its full path. */
export function openDestination(out: string): string {
  try {
    makeFolders(resolve(out));
    return resolve(out);
  } catch (error) {
    throw usageError('bad_folder', `cannot create ${out}: ${messageOf(error)}`, 'Name another folder with --out.');
  }
}

/** The fixture appears whole or not at all. A rename never replaces a folder that holds anything. */
export async function writeFixture(tree: Tree, folder: string, signal?: AbortSignal): Promise<void> {
  // The dot keeps what a killed import leaves out of every suite.
  const { path } = await dir({ tmpdir: dirname(folder), template: `.XXXXXX${UNFINISHED}`, keep: true });
  try {
    const draft = resolve(path, basename(folder));
    await writeTree(tree, draft, { signal });
    renameSync(draft, folder);
  } finally {
    await removeTree(path);
  }
}
