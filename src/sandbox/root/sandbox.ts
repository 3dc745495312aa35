import { scanTree } from '../../tree/scan.js';
import { EMPTY_TREE, fileEntry, type Tree } from '../../tree/tree.js';
import { updateTree } from '../../tree/write.js';
import {
  networkOf,
  type Sandbox,
  type SandboxSpec,
  type Session,
  type System,
  type Transfer,
  WORKSPACE,
} from '../types.js';
import { leftRunning, pack, restore } from './changes.js';
import { RootContainer } from './container.js';
import type { BareContainer } from './types.js';

type Host = Pick<Session, 'owner' | 'scratch'>;

function transferTo(container: RootContainer, spec: SandboxSpec, { owner }: Host): Transfer {
  const { workdir = WORKSPACE, temporary = [], sharedFolders = [], files = {} } = spec;
  const sent = new Map<string, Tree>();
  return {
    // The size is that of the whole container, so it would hold the subject's files against the tests.
    measure: spec.role === 'subject' ? container.bare.writtenSize : async () => 0,

    async send() {
      if (spec.restore) await restore(container, spec.restore);
      await container.bare.useNetwork(networkOf(spec));
      // Only the workdir builds on what the image has there.
      const others = sharedFolders.map(({ target }) => target).filter((target) => target !== workdir);
      await container.empty([...temporary, ...others]);
      for (const { host, target } of sharedFolders) {
        const tree = await scanTree(host);
        sent.set(target, tree);
        await container.write(target, tree);
      }
      const entries = Object.entries(files).map(([path, data]) => [path.slice(1), fileEntry(data)] as const);
      if (entries.length > 0) await container.add('/', entries);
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

function systemOf(container: RootContainer, host: Host): System {
  return {
    reuse: (spec) => sandboxIn(container, spec, host),
    running: () => leftRunning(container),
    changedPaths: container.bare.changedPaths,
    pack: (paths, file) => pack(container, paths, file),
    stop: container.bare.stop,
    withBlame: (work) => container.withBlame(work),
  };
}

function sandboxIn(container: RootContainer, spec: SandboxSpec, host: Host): Sandbox {
  const { role, argv, workdir, stdin } = spec;
  const exec: Sandbox['exec'] = (command) => container.exec({ ...command, env: { ...spec.env, ...command.env } });
  return {
    ...transferTo(container, spec, host),
    id: container.bare.id,
    isolation: container.bare.isolation,
    transport: 'copy',
    system: systemOf(container, host),
    exec,
    discard: () => container.discard(),
    async start() {
      const child = await exec({ argv, workdir, stdin });
      if (role === 'subject') container.markTouched();
      return child;
    },
  };
}

/** The root profile, on any back end. The container outlasts the main command, with all that it left running. */
export function rootSandbox(bare: BareContainer, spec: SandboxSpec, host: Host): Sandbox {
  return sandboxIn(new RootContainer(bare, spec, host.scratch), spec, host);
}
