import { basename, dirname } from 'node:path';
import { addAbortSignal, Readable } from 'node:stream';
import type { Container, ContainerSpec, Mount } from '../../../engine/types.js';
import { removeTree } from '../../../tree/remove.js';
import { extractTar } from '../../../tree/tar/extract.js';
import { packTar } from '../../../tree/tar/pack.js';
import { badArchive } from '../../../tree/tar/read.js';
import { fileEntry, nestTree, type SkipReason, type Tree } from '../../../tree/tree.js';
import type { User } from '../../../tree/write.js';
import { copyFolders } from '../../copies.js';
import type { Transfer } from '../../types.js';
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

/**
 * An archive spells out every byte of a sparse terabyte, and Podman ends one without a word at too long a path.
 * Such things are replaced by an empty file in the volume, and we start again.
 */
async function download(uploader: Container, target: string, folder: string): Promise<Map<string, SkipReason>> {
  const emptied = new Map<string, SkipReason>();
  for (;;) {
    const archive = await uploader.download(target);
    const skipped = await extractTar(archive, folder).finally(() => archive.destroy());
    const blocking = [...skipped].filter(([, why]) => why !== 'special');
    if (blocking.length === 0) return new Map([...skipped, ...emptied]);
    for (const [path, why] of blocking) {
      if (emptied.has(path)) throw badArchive(`${path} is still in it after it was emptied`);
      emptied.set(path, why);
    }
    await upload(uploader, target, new Map(blocking.map(([path]) => [path, fileEntry('')])), ROOT);
    await removeTree(folder);
  }
}

function volumeTransfer({ sharedFolders, user, scratch }: TransportContext, uploader: Container): Transfer {
  return {
    ...copyFolders(sharedFolders, {
      scratch,
      upload: (target, tree) => upload(uploader, target, tree, user),
      download: (target, folder) => download(uploader, target, folder),
    }),
    async measure(enough, signal) {
      let total = 0;
      for (const { target } of sharedFolders.filter((folder) => folder.writable)) {
        for await (const chunk of addAbortSignal(signal, await uploader.download(target))) {
          total += chunk.length;
          if (total > enough) return total;
        }
      }
      return total;
    },
  };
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
  return { container: await context.create(mounts), ...volumeTransfer(context, uploader) };
};
