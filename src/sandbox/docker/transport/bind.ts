import { randomUUID } from 'node:crypto';
import { chmodSync, opendirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { brokenError } from '../../../core/errors.js';
import type { Container, Mount } from '../../../engine/types.js';
import { diskUse } from '../../../tree/measure.js';
import type { SharedFolder } from '../../types.js';
import type { Transport } from './types.js';

function mountFiles(files: Record<string, string | Buffer>, folder: string): Mount[] {
  return Object.entries(files).map(([target, content], index) => {
    const source = join(folder, String(index));
    writeFileSync(source, content);
    chmodSync(source, 0o444);
    return { type: 'bind', source, target, writable: false };
  });
}

function mountFolder({ host, target, writable, hide = [] }: SharedFolder): Mount[] {
  const covers = hide.map((path): Mount => ({ type: 'tmpfs', target: `${target}/${path}`, writable: false }));
  return [{ type: 'bind', source: host, target, writable }, ...covers];
}

function anyNameIn({ host, hide = [] }: SharedFolder): string | undefined {
  const folder = opendirSync(host);
  try {
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
      const plain = entry.isFile() || entry.isDirectory();
      if (plain && !entry.name.includes('\ufffd') && !hide.includes(entry.name)) return entry.name;
    }
    return undefined;
  } finally {
    folder.closeSync();
  }
}

/** An engine in a VM may have or make a folder of the same name, and mount that one without a word. */
async function proveVisible(container: Container, folder: SharedFolder): Promise<void> {
  const existing = anyNameIn(folder);
  const marker = existing ?? `.dogfood-${randomUUID()}`;
  if (!existing) writeFileSync(join(folder.host, marker), '');
  try {
    if (await container.exists(`${folder.target}/${marker}`)) return;
  } finally {
    if (!existing) rmSync(join(folder.host, marker));
  }
  throw brokenError(
    'folder_not_visible',
    `the engine cannot see ${folder.host}`,
    'Set transport = "copy" under [sandbox].',
  );
}

/** Mounts the host's folders, so nothing needs to travel. */
export const bindTransport: Transport = async ({ sharedFolders, files, scratch, create, visible }) => {
  // A mounted file proves nothing, so a container with no folder is given one beside its files.
  const shown = sharedFolders.length > 0 ? sharedFolders : [{ host: scratch(), target: '/.dogfood', writable: false }];
  const container = await create([...shown.flatMap(mountFolder), ...mountFiles(files, scratch())]);
  for (const folder of shown) {
    // Two levels up is the runs folder or the scratch folder, so one proof serves all the trials of a suite.
    const place = dirname(dirname(folder.host));
    if (!visible.has(place)) await proveVisible(container, folder);
    visible.add(place);
  }
  const writable = sharedFolders.filter((folder) => folder.writable);
  return {
    container,
    send: async () => {},
    fetch: async () => new Map(),
    measure: async (enough) => {
      const sizes = await Promise.all(writable.map(({ host, hide }) => diskUse(host, enough, hide)));
      return sizes.reduce((sum, size) => sum + size, 0);
    },
  };
};
