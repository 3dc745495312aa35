import { statSync } from 'node:fs';
import { removeTree } from '../tree/remove.js';
import { scanTree } from '../tree/scan.js';
import { EMPTY_TREE, filterTree, overlay, type SkipReason, type Tree } from '../tree/tree.js';
import { updateTree } from '../tree/write.js';
import type { SharedFolder, Transfer } from './types.js';

/** How a back end moves the contents of a folder in a sandbox. */
export interface Carrier {
  upload(target: string, tree: Tree): Promise<void>;
  /** Unpacks it into an empty folder of the host, and returns what was left out. */
  download(target: string, folder: string): Promise<Map<string, SkipReason>>;
  /** An empty folder that goes with the sandbox. */
  scratch(): string;
}

/** Opens what is locked in order to read it, but tells the modes as they came. */
export async function scanAsLeft(folder: string, earlier?: Tree): Promise<Tree> {
  const modes = new Map<string, number>();
  const tree = new Map(await scanTree(folder, { earlier, onLocked: (path, mode) => modes.set(path, mode) }));
  for (const [path, mode] of modes) {
    const entry = tree.get(path);
    if (entry && entry.type !== 'link') tree.set(path, { ...entry, mode });
  }
  return tree;
}

/** What the container never saw, it can neither overwrite nor delete with the folder above. */
function keepHidden({ hide = [] }: SharedFolder, sent: Tree, result: Tree): Tree {
  const above = filterTree(sent, (path) => hide.some((hidden) => hidden.startsWith(`${path}/`)));
  return filterTree(overlay(result, above), (path) => !hide.includes(path));
}

/** Shares folders with a sandbox that works on copies of them. */
export function copyFolders(sharedFolders: SharedFolder[], carrier: Carrier): Pick<Transfer, 'send' | 'fetch'> {
  const sentTrees = new Map<string, Tree>();
  return {
    async send() {
      for (const { host, target, hide = [] } of sharedFolders) {
        const scanned = await scanTree(host, { exclude: (path) => hide.includes(path) });
        const tree = filterTree(scanned, (_path, entry) => entry.type !== 'skipped');
        sentTrees.set(target, tree);
        await carrier.upload(target, tree);
      }
    },

    async fetch(target, receive) {
      const shared = sharedFolders.find((one) => one.target === target);
      if (!shared) throw new Error(`${target} is not a shared folder`);
      const folder = carrier.scratch();
      const skipped = await carrier.download(target, folder);
      const sent = sentTrees.get(target) ?? EMPTY_TREE;
      const arrived = await scanAsLeft(folder, sent);
      for (const [path, entry] of arrived) if (entry.type === 'skipped') skipped.set(path, entry.why);
      const result = filterTree(arrived, (path) => !skipped.has(path));
      const owner = process.getuid?.() === 0 ? statSync(shared.host) : undefined;
      const left = keepHidden(shared, sent, result);
      await (receive ? receive(sent, left) : updateTree(shared.host, sent, left, { owner }));
      await removeTree(folder);
      return skipped;
    },
  };
}
