import { Snapshots } from '../../evidence/snapshots/snapshots.js';
import { type RunFolder, SUBJECT_FOLDERS } from '../../evidence/store/folder.js';
import { dropIncoming } from '../../evidence/store/incoming.js';
import { removeTree } from '../../tree/remove.js';
import type { User } from '../../tree/write.js';
import { makeFolder, writeTree } from '../../tree/write.js';

/** Drops all that a subject left: its home and state are emptied, and its workspace goes back to its last checkpoint. */
export async function discardFolders(folder: RunFolder, owner?: User): Promise<void> {
  await dropIncoming(folder, SUBJECT_FOLDERS);
  for (const name of SUBJECT_FOLDERS) {
    await removeTree(folder.path(name));
    makeFolder(folder.path(name), owner);
  }
  const snapshots = new Snapshots(folder);
  let round = 0;
  while (snapshots.has(`round-${round + 1}`)) round++;
  await writeTree(snapshots.load(`round-${round}`), folder.path('workspace'), { owner });
}
