import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { addAbortSignal, Readable } from 'node:stream';
import type { Container, ContainerSpec, Mount } from '../../../engine/types.js';
import { removeTree } from '../../../tree/remove.js';
import { scanTree } from '../../../tree/scan.js';
import { extractTar } from '../../../tree/tar/extract.js';
import { packTar } from '../../../tree/tar/pack.js';
import { badArchive } from '../../../tree/tar/read.js';
import {
  EMPTY_TREE,
  fileEntry,
  filterTree,
  nestTree,
  overlay,
  type SkipReason,
  type Tree,
} from '../../../tree/tree.js';
import { type User, updateTree } from '../../../tree/write.js';
import type { SharedFolder, Transfer } from '../../types.js';
import type { Transport, TransportContext } from './types.js';

const ROOT: User = { uid: 0, gid: 0 };
/** The engine mounts its own files over these, and could not create them in a read-only volume. */
const MOUNT_POINTS = { '/etc/hostname': '', '/etc/hosts': '', '/etc/resolv.conf': '' };

/** A read-only root takes no uploads, so they go through a second container that has the volumes and never starts. */
function asUploadContainer(spec: ContainerSpec): ContainerSpec {
  const mounts = spec.mounts.filter((mount) => mount.type === 'volume').map((mount) => ({ ...mount, writable: true }));
  return { ...spec, mounts, argv: ['unused'], env: {}, readOnlyRoot: false, network: { kind: 'none' } };
}

function upload(uploader: Container, folder: string, tree: Tree, owner: User): Promise<void> {
  return uploader.upload(folder, (name) => Readable.from(packTar(nestTree(name, tree), owner)));
}

class VolumeTransfer implements Transfer {
  readonly #context: TransportContext;
  readonly #uploader: Container;
  readonly #sent = new Map<string, Tree>();

  constructor(context: TransportContext, uploader: Container) {
    this.#context = context;
    this.#uploader = uploader;
  }

  async send(): Promise<void> {
    const { sharedFolders, user } = this.#context;
    for (const { host, target, hide = [] } of sharedFolders) {
      const scanned = await scanTree(host, { exclude: (path) => hide.includes(path) });
      const tree = filterTree(scanned, (_path, entry) => entry.type !== 'skipped');
      this.#sent.set(target, tree);
      await upload(this.#uploader, target, tree, user);
    }
  }

  async fetch(...[target, receive]: Parameters<Transfer['fetch']>): Promise<Map<string, SkipReason>> {
    const shared = this.#context.sharedFolders.find((one) => one.target === target);
    if (!shared) throw new Error(`${target} is not a shared folder`);
    const folder = this.#context.scratch();
    const skipped = await this.#download(target, folder);
    const sent = this.#sent.get(target) ?? EMPTY_TREE;
    const arrived = await scanAsLeft(folder, sent);
    for (const [path, entry] of arrived) if (entry.type === 'skipped') skipped.set(path, entry.why);
    const result = filterTree(arrived, (path) => !skipped.has(path));
    const owner = process.getuid?.() === 0 ? statSync(shared.host) : undefined;
    const left = keepHidden(shared, sent, result);
    await (receive ? receive(sent, left) : updateTree(shared.host, sent, left, { owner }));
    await removeTree(folder);
    return skipped;
  }

  async measure(enough: number, signal: AbortSignal): Promise<number> {
    let total = 0;
    for (const { target } of this.#context.sharedFolders.filter((folder) => folder.writable)) {
      for await (const chunk of addAbortSignal(signal, await this.#uploader.download(target))) {
        total += chunk.length;
        if (total > enough) return total;
      }
    }
    return total;
  }

  /**
   * An archive spells out every byte of a sparse terabyte, and Podman ends one without a word at too long a path.
   * Such things are replaced by an empty file in the volume, and we start again.
   */
  async #download(target: string, folder: string): Promise<Map<string, SkipReason>> {
    const emptied = new Map<string, SkipReason>();
    for (;;) {
      const archive = await this.#uploader.download(target);
      const skipped = await extractTar(archive, folder).finally(() => archive.destroy());
      const blocking = [...skipped].filter(([, why]) => why !== 'special');
      if (blocking.length === 0) return new Map([...skipped, ...emptied]);
      for (const [path, why] of blocking) {
        if (emptied.has(path)) throw badArchive(`${path} is still in it after it was emptied`);
        emptied.set(path, why);
      }
      await upload(this.#uploader, target, new Map(blocking.map(([path]) => [path, fileEntry('')])), ROOT);
      await removeTree(folder);
    }
  }
}

/** Opens what is locked in order to read it, but tells the modes as they came. */
async function scanAsLeft(folder: string, earlier: Tree): Promise<Tree> {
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

/** Carries the folders into volumes and back as tar streams, for an engine that cannot use the host's. */
export const copyTransport: Transport = async (context) => {
  const volume = (target: string, writable: boolean, seeded: boolean): Mount => {
    return { type: 'volume', source: context.nameVolume(), target, writable, seeded };
  };
  const files = { ...MOUNT_POINTS, ...context.files };
  // A volume cannot stand for one file, so it stands for the file's folder, with the image's other files in it.
  const fileFolders = new Set(Object.keys(files).map(dirname));
  const mounts = [
    ...context.sharedFolders.map(({ target, writable }) => volume(target, writable, false)),
    ...[...fileFolders].map((folder) => volume(folder, false, true)),
  ];
  const uploader = await context.create(mounts, asUploadContainer);
  for (const folder of fileFolders) {
    const inside = Object.entries(files).filter(([path]) => dirname(path) === folder);
    await upload(
      uploader,
      folder,
      new Map(inside.map(([path, data]) => [basename(path), fileEntry(data, 0o444)])),
      ROOT,
    );
  }
  const transfer = new VolumeTransfer(context, uploader);
  return {
    container: await context.create(mounts),
    send: () => transfer.send(),
    fetch: (target, receive) => transfer.fetch(target, receive),
    measure: (enough, signal) => transfer.measure(enough, signal),
  };
};
