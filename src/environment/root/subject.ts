import type { Sandbox, SandboxSpec, Session } from '../../sandbox/types.js';
import { scanTree } from '../../tree/scan.js';
import { EMPTY_TREE, fileEntry, type Tree } from '../../tree/tree.js';
import { updateTree } from '../../tree/write.js';
import { restoreChanges, type StoredChanges } from './changes.js';
import type { RootContainer } from './container.js';

export const ROOT_HOME = '/root';

/** Runs a subject in a root container as in any sandbox. The container outlives it, with all that it left running. */
export function subjectSandbox(
  container: RootContainer,
  { argv, env, workdir, stdin, temporary = [], sharedFolders = [], files = {} }: SandboxSpec,
  { owner, earlier }: Pick<Session, 'owner'> & { earlier: StoredChanges | undefined },
): Sandbox {
  const { id, isolation, writtenSize } = container.sandbox;
  const sent = new Map<string, Tree>();
  return {
    id,
    isolation,
    transport: 'copy',
    measure: writtenSize,
    discard: () => container.discard(),

    async start() {
      // Claude Code refuses to skip its prompts as root, unless it is told that it has a sandbox.
      const child = await container.exec({ argv, env: { IS_SANDBOX: '1', ...env }, workdir, stdin });
      container.markTouched();
      return child;
    },

    async send() {
      if (earlier) await restoreChanges(container, earlier);
      // Only the workdir builds on what the image has there.
      const others = sharedFolders.map(({ target }) => target).filter((target) => target !== workdir);
      await container.empty([...temporary, ...others]);
      for (const { host, target } of sharedFolders) {
        const tree = await scanTree(host);
        sent.set(target, tree);
        await container.write(target, tree);
      }
      await container.add(
        '/',
        Object.entries(files).map(([path, data]) => [path.slice(1), fileEntry(data)]),
      );
    },

    async fetch(target, receive) {
      const shared = sharedFolders.find((one) => one.target === target);
      if (!shared) throw new Error(`${target} is not a shared folder`);
      const { tree, skipped } = await container.read(target);
      const before = sent.get(target) ?? EMPTY_TREE;
      await (receive ? receive(before, tree) : updateTree(shared.host, before, tree, { owner }));
      return skipped;
    },
  };
}
