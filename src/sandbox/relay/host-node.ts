import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { execa } from 'execa';
import { VERSION } from '../../core/version.js';
import type { ImageInfo, Images } from '../../engine/images.js';
import { packTar } from '../../tree/tar/pack.js';
import { fileEntry, treeOf } from '../../tree/tree.js';

export const HOST_NODE_IMAGE: string = `dogfood-relay:node-${process.versions.node}`;
export const HOST_NODE_LIBRARIES = '/usr/local/lib';

const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ppc64: 'ppc64le' };

export async function canRunHostNode(images: Images): Promise<boolean> {
  return (
    process.platform === 'linux' &&
    (await images.describeBuilder()).arch === (ARCHITECTURES[process.arch] ?? process.arch)
  );
}

/** Asks a bare node, since this one may have loaded add-ons. */
async function librariesOfNode(): Promise<string[]> {
  const list = 'process.report.getReport().sharedObjects.join("\\n")';
  const { stdout } = await execa(process.execPath, ['-p', list], { env: { NODE_OPTIONS: '' } });
  return stdout.split('\n').filter((path) => path.startsWith('/'));
}

/** Makes an image that holds the node which runs this program, its libraries, and nothing else. */
export async function importHostNode(images: Images): Promise<ImageInfo> {
  // The loader alone must lie at the path that the binary names.
  const placeOf = (path: string): string =>
    /^ld[-.6]/.test(basename(path)) ? path : `${HOST_NODE_LIBRARIES}/${basename(path)}`;
  const files = [
    { from: process.execPath, to: '/usr/local/bin/node' },
    ...(await librariesOfNode()).map((from) => ({ from, to: placeOf(from) })),
  ];
  const tree = treeOf(files.map(({ from, to }) => [to.slice(1), fileEntry(readFileSync(from), 0o755)]));
  const archive = Readable.from(packTar(tree, { uid: 0, gid: 0 }));
  return images.import(archive, { tag: HOST_NODE_IMAGE, labels: { 'dogfood.relay': VERSION } });
}
