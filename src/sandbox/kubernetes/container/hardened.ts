import { extractTar } from '../../../tree/tar/extract.js';
import { packTar } from '../../../tree/tar/pack.js';
import { nestTree, type Tree } from '../../../tree/tree.js';
import { type Carrier, copyFolders } from '../../copies.js';
import { HOME, type Sandbox, type SandboxSpec, STAND_IN, WORKSPACE } from '../../types.js';
import { partsOf } from '../pod/spec.js';
import type { Container } from './container.js';

export interface SandboxContext extends Pick<Carrier, 'scratch'> {
  /** What the image has in a folder. */
  readFolder(path: string): Promise<Tree>;
}

/** Fills the read-only parts of a pod, and gives the means to carry its shared folders and to start its command. */
export async function hardenedSandbox(
  container: Container,
  spec: SandboxSpec,
  { scratch, readFolder }: SandboxContext,
): Promise<Omit<Sandbox, 'id' | 'isolation' | 'discard'>> {
  const { argv, stdin, sharedFolders = [], files = {} } = spec;
  const parts = partsOf(spec);
  const nameOf = (target: string): string => parts.find((part) => part.target === target)?.name ?? '';
  const upload = (target: string, tree: Tree): Promise<void> =>
    container.call('unpack', nameOf(target), packTar(nestTree('folder', tree), STAND_IN));
  const download: Carrier['download'] = async (target, folder) => {
    const left = await container.call('scan', nameOf(target));
    return new Map([...left, ...(await container.read('pack', nameOf(target), (tar) => extractTar(tar, folder)))]);
  };
  await Promise.all([
    ...Object.entries(files).map(([target, data]) => container.call('writeFile', nameOf(target), [Buffer.from(data)])),
    ...parts
      .filter(({ kind }) => kind === 'volume')
      .map(async ({ target }) => upload(target, await readFolder(target))),
  ]);
  const workdir = spec.workdir ?? (nameOf(WORKSPACE) ? WORKSPACE : '/');
  const names = parts.filter(({ writable }) => writable).map(({ name }) => name);
  const env = { HOME, USER: 'dogfood', ...spec.env };
  return {
    ...copyFolders(sharedFolders, { upload, download, scratch }),
    transport: 'copy',
    measure: (enough) => container.call('measure', { names, enough }),
    start: () => container.start({ argv, env, workdir, stdin }, false),
    exec: (command) => container.start({ ...command, env: { ...env, ...command.env } }, true),
  };
}
